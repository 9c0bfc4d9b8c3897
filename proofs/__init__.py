"""Bounds, the claims of the sources, and the checks that judge them."""
