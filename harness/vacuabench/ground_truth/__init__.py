"""Censuses of a problem's solutions, estimates of their number, and the cache of both."""
