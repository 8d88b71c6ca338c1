"""The sweeps measure: search cost as a function of a varied parameter."""
