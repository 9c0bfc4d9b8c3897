"""Faster forms of the forward recursion, for two arms in floats."""
