import subprocess
import sys
from fractions import Fraction

import relumax

PUBLIC = """
Affine Claim Decision prove Decomposition Function compile decompose Mismatch Rewrite rewrite
InputError Law Layer Network NotReluNetwork Refusal RelumaxError Report build load save verify
Fit fit interpolate Identity identity load_identity save_identity
ReadOptions Point Row Search frontier search stats maximum minimum variables prove_each
"""


def test_public_names():
    assert sorted(relumax.__all__) == sorted(PUBLIC.split())
    assert all(callable(getattr(relumax, name)) for name in relumax.__all__)
    assert not hasattr(relumax, "no_such_name")


def test_the_main_job(tmp_path):
    network = relumax.build(11)
    assert network.evaluate(range(11)) == [10]
    assert network.evaluate_exact([Fraction(1, k) for k in range(3, 14)]) == (Fraction(1, 3),)
    assert relumax.save(network, tmp_path / "a.onnx").rounding is None
    assert relumax.load(tmp_path / "a.onnx").widths == network.widths
    assert relumax.verify(tmp_path / "a.onnx").verdict != "refuted"


def test_help_imports_nothing_heavy():
    program = "import sys, relumax.cli; print({'numpy', 'onnx', 'rich'} & set(sys.modules))"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "set()\n"
