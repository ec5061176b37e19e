"""Lists the edits between two models, as they were written."""
