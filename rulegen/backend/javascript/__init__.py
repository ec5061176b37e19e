"""The `javascript` target."""
