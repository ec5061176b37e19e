"""What FEEL in a DMN file has beyond `expr`: its names in scope, and its rules for null."""
