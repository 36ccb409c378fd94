"""Where a photo lies on the sensor: the transform, and the searches for it."""
