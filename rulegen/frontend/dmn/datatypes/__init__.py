"""The types of a DMN model's values, as declared and as inferred."""
