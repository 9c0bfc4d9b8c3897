"""What the questions return: rows that print, convert and plot."""
