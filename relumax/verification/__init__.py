"""`prove` and `verify`, from sources to a report.

`decision.py` goes from any two sides to a proof, `verdict.py` runs the tests before that, and
`certificate.py` checks a saved proof.
"""
