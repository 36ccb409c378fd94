"""Scoring methods on a dataset."""
