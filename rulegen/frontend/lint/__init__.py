"""Heuristic checks that reject input which is probably not what its spec declares."""
