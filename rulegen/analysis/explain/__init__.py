"""The account of one decided case, and of why it did not get another outcome."""
