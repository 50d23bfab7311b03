"""From a file or a DataFrame to rows of cells, and from cells to numbers and categories."""
