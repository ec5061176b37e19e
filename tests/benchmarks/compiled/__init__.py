"""The typed `decide` of each compiled language, beside m2cgen's code and hand-written code.

A language's module has `TARGET`, and three functions that return the seconds per call of rulegen's
code and of the peer. Both sides take the typed input. `directory` holds the built target, and
`documents.json` with the inputs.

- `time_tree(tree, features, directory)`, for the model `learned`. Each of the `features` of
  scikit-learn's `tree` is a pair of a column and a value, which is None for a number.
- `time_loan(directory)`, for `rules/loan.yaml`. The two sides must agree on every input.
- `time_order(directory)`, for the model of `documents.py`. Both sides are rulegen's code, as its
  peer is zen-engine, which `javascript.py` times.
"""

LANGUAGES = {"Java": "java", "Go": "go", "C#": "csharp"}
"""The module of each."""
