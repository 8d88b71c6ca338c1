"""The `Problem` interface and its value types: spaces, parameters, budgets and documents.

Importing this package does not import numba, and it never uses the engine.
"""
