"""Telling from their noise alone which photos share a sensor."""
