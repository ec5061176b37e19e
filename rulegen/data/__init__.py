"""Reads rows into typed columns: `sources` extracts cells, `cells` parses one, and `columns`
infers types. `records` streams rows and encodes them for a model.
"""
