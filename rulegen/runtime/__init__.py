"""Evaluation of many records at once: the vector evaluator, and batch input and output."""
