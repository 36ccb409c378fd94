"""The paper's statistics: from sums over a region to a forgery probability."""
