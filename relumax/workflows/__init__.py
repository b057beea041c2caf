"""The whole of what `compile`, `export` and `save` do, from their arguments to a result."""
