"""`grade`: one function checked in every file that a class handed in."""

from descentlab.checking.grading import Grades, grade_folder
from descentlab.support.defaults import GRADING_MEGABYTES, GRADING_SECONDS
from descentlab.support.files import PathLike


def grade(
    folder: PathLike,
    function: str = "gradient",
    *,
    cost: str | None = None,
    loss: str | None = None,
    columns: bool = False,
    seconds: float = GRADING_SECONDS,
    megabytes: float = GRADING_MEGABYTES,
) -> Grades:
    """Check a function in each .py and .ipynb file under a folder, as `check_gradient` would.

    Each file runs in a process of its own. That is no sandbox: it can do whatever you can.

    Args:
        function: the name that each file gives it. It may be a method.
        cost: the name of each file's own cost, or FILE.py:FUNCTION for one that is everybody's.
        loss: the model that was set: "squared", "mse", "logistic" or "softmax".
        columns: expect y, and perhaps w, to be columns.
        seconds: the time that each file may take.
        megabytes: the memory that each may add.
    """
    return grade_folder(folder, function, cost, loss, columns, seconds, megabytes)
