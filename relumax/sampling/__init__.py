"""Running a float file beside its source. What this finds is tested, and never proved."""
