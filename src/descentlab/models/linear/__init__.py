"""The linear model under any loss: fitting, checking, updating and reporting it."""
