"""A strategy for two networks that differ only in how they take the maxima of their windows."""
