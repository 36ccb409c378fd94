"""The files that present a result."""
