"""The simulator: many runs in vector lanes, and their statistics."""
