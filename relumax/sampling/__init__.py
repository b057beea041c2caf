"""Running a float file beside its source. What this finds is tested, and never proved.

A `FloatNetwork` runs the file, and a `Reference` is what it should compute. `check.as_run` asks
whether it runs right on the source's own points, and `testing.Tester` whether it is the right
function on hard inputs. Both take their inputs from `points.py`.
"""
