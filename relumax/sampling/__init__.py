"""Running a float file beside its source. What this finds is tested, and never proved.

A `Runner` runs the file, and a `Reference` is what it should compute. `check.as_run` asks whether
it runs right on the source's own points. `testing.run_tests` asks whether it is the right function
on hard inputs, and `faults.py` tells a wrong one from rounding, in exact arithmetic.
"""
