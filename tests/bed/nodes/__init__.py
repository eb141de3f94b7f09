"""Real machines for running instances."""
