"""Parses a DMN file and the files that it imports."""
