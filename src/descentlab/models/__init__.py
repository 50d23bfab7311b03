"""A folder for each model, with all that is its own; and saving."""
