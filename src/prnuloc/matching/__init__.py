"""Whether a camera took a photo."""
