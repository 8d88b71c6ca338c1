"""Leaderboards: their definitions, rankings, pages, and the verification of their entries."""
