"""Gymnasium and stable-baselines3 environments for any problem. They need the `gym` extra."""
