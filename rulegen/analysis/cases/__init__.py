"""Single cases: those that a spec expects, and synthetic ones for the generated tests."""
