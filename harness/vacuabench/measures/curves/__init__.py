"""The curves measure: plots of the values that searchers log."""
