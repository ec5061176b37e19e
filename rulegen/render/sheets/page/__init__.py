"""The rule sheet as a web page, with its form and its script."""
