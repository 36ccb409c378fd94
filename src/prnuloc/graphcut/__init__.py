"""Exact minimum cuts on a grid."""
