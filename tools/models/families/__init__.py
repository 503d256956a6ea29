"""One file for each family of models. Each has a list `CASES`."""
