"""The evidence that parts of a photo came from elsewhere."""
