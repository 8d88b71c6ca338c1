"""The scaling measure: how the cost of solutions changes with the size of a problem."""
