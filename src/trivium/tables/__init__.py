"""From a file to a model: reading, column types, encoding, model choice and model files."""
