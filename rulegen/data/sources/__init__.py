"""Opens files, DataFrames and lists of rows as a `RowSource`."""
