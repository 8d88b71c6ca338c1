"""Programs in any language as searchers, through a line protocol on their standard streams."""
