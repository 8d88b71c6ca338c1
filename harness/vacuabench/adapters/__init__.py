"""Adapters for external optimisers, RL libraries and programs, and for refined problems."""
