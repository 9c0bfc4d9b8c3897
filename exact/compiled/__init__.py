"""The compiled chain: the recursion in floats for any machine, in blocks and on all threads."""
