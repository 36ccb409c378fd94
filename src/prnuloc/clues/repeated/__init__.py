"""Clones: two places of a photo that hold the same noise."""
