"""Baselines, and the regression gate that compares new runs with them."""
