"""The search for two-layer identities. docs/geometry.md explains the method."""
