"""The built-in functions and operators. `builtins` is their table."""
