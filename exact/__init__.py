"""The exact engine: Markov chains over counts."""
