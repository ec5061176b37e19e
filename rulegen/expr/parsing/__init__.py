"""From formula text to the AST, and back."""
