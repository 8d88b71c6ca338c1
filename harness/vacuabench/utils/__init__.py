"""Helpers for all other packages: errors, array types, digests, annotations and file handling."""
