"""What every model on a table shares: its design, its settings, predicting and scoring."""
