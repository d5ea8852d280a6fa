"""Records of what an algorithm did, as plain data."""
