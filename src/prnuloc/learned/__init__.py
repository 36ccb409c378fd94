"""The self-calibrating default method, and the test of significance that all methods pass."""
