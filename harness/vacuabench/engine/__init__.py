"""The machinery inside a run: counting and timing evaluations, walkers, and recording solutions."""

VERSION = 1
"""Increment it with any change here or in `adapters` that alters the result for a seed. Stored runs
are reused until it changes, and the golden test fails if an increment is missing."""
