"""Robust, clustered and design-based covariances, from a second pass over the rows."""
