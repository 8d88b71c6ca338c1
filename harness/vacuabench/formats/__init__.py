"""Parsers and formatters for specs, numbers, nested lists and tables."""
