"""Scoring methods on a dataset with ground truth, as in the paper's experiments."""
