"""The Measure interface, and the grouping, selection and summaries of runs that measures share."""
