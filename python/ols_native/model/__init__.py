"""From chunks to moments, and from moments to a solution."""
