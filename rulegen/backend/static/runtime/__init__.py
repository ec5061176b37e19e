"""The helpers of statically typed targets, written once in the Python that `reader` translates.

An `int` has 64 bits. A variable keeps the type of its first value, and is visible only in the block
of its first assignment. A global in upper case is a literal, unless the program has a constant of
that name. Only the functions that a model needs are emitted.
"""
