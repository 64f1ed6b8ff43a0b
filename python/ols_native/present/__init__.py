"""Tables, summaries, JSON and plots."""
