"""Lists and records in formulas. Lowering removes the records, and fuses the loops over a list."""
