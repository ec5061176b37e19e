"""The `csharp` target."""
