"""The `jsonschema` target: JSON Schemas of what `decide_json` accepts and of what it returns."""
