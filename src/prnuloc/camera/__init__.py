"""The camera model, and its file."""
