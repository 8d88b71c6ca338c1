"""Intervals, rankings and fits. Functions take arrays and return dataclasses."""
