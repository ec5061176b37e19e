"""Lists for the solver: unrolled item by item, or abstracted over every length."""
