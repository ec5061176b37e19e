"""The `python` target and its generated property tests."""
