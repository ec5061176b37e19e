"""One case in the words of its sheet: as lines of text, or as JSON."""
