"""Suites, plans and campaigns, and their execution in worker processes or on dask."""
