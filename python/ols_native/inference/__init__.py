"""Statistics and tests on a solved model."""
