import os

import numpy as np
import pandas as pd
from benchopt import BaseDataset


class Dataset(BaseDataset):
    name = "table"

    def get_data(self):
        table = pd.read_csv(os.environ["TABLE"]).to_numpy()
        X, y = table[:, :-1], table[:, -1]
        return {"X": np.column_stack([np.ones(len(y)), (X - X.mean(0)) / X.std(0)]), "y": y}
