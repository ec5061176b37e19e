"""Encodes the operations on numbers, dates and text that Z3 lacks or is slow with."""
