"""Figures. Importing these modules does not import matplotlib; drawing does."""
