"""The structure of a risk model, and the reasons for its scores."""
