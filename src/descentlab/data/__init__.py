"""File → table → design matrix, and the built-in samples."""
