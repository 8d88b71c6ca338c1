"""Results, their records, and the files and directories that store them."""
