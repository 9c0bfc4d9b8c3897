"""Short walks through the main results. Run one with `python -m proofs.scripts.NAME`."""
