"""The clue that the sensor pattern is missing."""
