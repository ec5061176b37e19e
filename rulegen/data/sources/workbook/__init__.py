"""Excel and OpenDocument workbooks: `reader` gives a sheet's cells, and the rest its details."""
