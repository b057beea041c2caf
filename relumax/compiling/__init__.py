"""Compiling continuous piecewise linear functions (Theorem 2); see docs/compile.md."""
