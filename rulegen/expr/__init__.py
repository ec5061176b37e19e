"""Formulas: text is parsed to an AST (`parser`), then type-checked and lowered to the IR (`ir`).

`builtins` has every function and operator. Lowering makes null handling and decimal arithmetic
explicit, so every target, the solver and `classify` implement only the same few intrinsics.
"""
