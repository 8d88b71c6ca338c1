"""Import of other programs' solutions, and export of solutions, runs and traces."""
