"""The passes that turn a typed spec into a validated model."""
