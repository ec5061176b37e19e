"""Example records: sampled, or decoded from a solution, and then simplified."""
