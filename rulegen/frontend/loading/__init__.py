"""Loads the keys of a spec from YAML, a workbook, a mapping or bare rows."""
