"""The name by which rewriting/plain.py still imports AsRun."""

from relumax.core.closeness import AsRun as AsRun
