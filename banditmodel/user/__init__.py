"""Users' own rules."""
