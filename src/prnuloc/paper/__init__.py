"""The twenty methods of Lin and Li's paper."""
