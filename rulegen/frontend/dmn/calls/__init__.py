"""Calls of business knowledge models, decision services and functions within FEEL.

`library` decides whether a call is inlined or calls a `routine`, which is a function with a graph
of its own. `types` infers types across those graphs, and `parameters` declares the parameters.
"""
