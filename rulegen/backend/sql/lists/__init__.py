"""Lists as nodes of the graph: `syntax` and a file for each engine, `loops`, and `builder`."""
