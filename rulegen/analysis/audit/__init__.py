"""The checks of a build: gaps, conflicts, dead rows, constant blanks and invalid arguments."""
