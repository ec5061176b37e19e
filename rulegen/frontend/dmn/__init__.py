"""Reads a DMN file as the keys of a policy, which are then read as those of a YAML spec are.

`files/` reads the XML and its imports. `requirements`, `boxed`, `decision_tables/`, `feel/` and
`calls/` read its logic into a `graph` of formulas and tables that still have FEEL's meaning.
`datatypes/` types and checks that graph, and `graph_keys` translates it to spec keys.

`engines` has the semantics that depend on the file's engine.
"""
