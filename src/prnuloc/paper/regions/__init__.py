"""Ways to sum per-pixel planes over regions."""
