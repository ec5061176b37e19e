"""The frontend's passes, each a function from one immutable value to the next.

    parse_spec     source       -> ParsedSpec     (`parse`)
    resolve_names  ParsedSpec   -> ResolvedSpec   (`resolve`)
    infer_types    ResolvedSpec -> TypedSpec      (`infer`)

`rulegen.driver.compilation` then compiles each decision, with the functions in `decisions`.
"""
