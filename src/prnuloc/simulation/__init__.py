"""Simulated scenes, cameras and forgeries."""
