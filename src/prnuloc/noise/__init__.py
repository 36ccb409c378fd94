"""The noise residual of a photo."""
