"""Cameras: their fingerprints and model files, enrolment, alignment and identification."""
