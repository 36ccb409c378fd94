"""Superpixels: SLIC, ERS, ETPS and the entropy-guided EG-ETPS."""
