"""From users' data to chunks of columns. Only this package imports frame libraries."""
