"""From a formula's text to terms. Nothing is ever evaluated as Python."""
