"""Rate tables: ranges and amounts as their owners write them, and marginal brackets."""
