"""Running jobs over collections of photos."""
