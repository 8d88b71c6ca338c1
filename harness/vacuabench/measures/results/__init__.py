"""The results table: the mean number of classes of each searcher on each problem."""
