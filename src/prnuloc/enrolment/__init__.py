"""From reference photos to a camera model."""
