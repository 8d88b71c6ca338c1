"""The bias measure: deviation of a searcher's sample from the uniform distribution."""
