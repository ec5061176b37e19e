"""Pictures of the tree."""
