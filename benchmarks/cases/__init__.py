"""One module per family. Each has a `TITLE` and a list of `CASES`."""
