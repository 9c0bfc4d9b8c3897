"""What Python's operators and the functions of `math` and numpy mean in a rule.

Each takes exact numbers and traced ones alike, and never rounds. Arrays hold objects. Functions
that only add, multiply or move numbers, such as `np.sum` and `np.dot`, need no stand-in.
"""
