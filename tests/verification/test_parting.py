"""The first node at which two models part."""

import numpy as np
import pytest

from relumax import prove
from tests.formats.onnx_texts import saved

f32 = np.float32
_random = np.random.default_rng(0)
W, V = f32(_random.normal(size=(2, 2, 2, 2, 2)))
SCALE = f32([0.3, 1.7])
CONSTANTS = {
    "W": W,
    "V": V,
    "folded": W * SCALE[:, None, None, None],
    "scale": SCALE,
    "zero": f32([0, 0]),
    "one": f32([1, 1]),
    "big": f32(1e5),
    "nearly_one": np.nextafter(f32(1), f32(2)),
    "mask": f32([-1e9, 0, 0, 0]),
    "pads": [0, 0, 1, 1, 0, 0, 1, 1],
}
NORMED = "c = Conv(x, W) n = BatchNormalization<epsilon=0.0>(c, scale, zero, zero, one) "
NORMED += "r = Abs(n) y = Conv(r, V)"
POOL = "MaxPool<kernel_shape=[3,3], strides=[2,2]"


@pytest.fixture
def part(tmp_path):
    def part(*bodies):
        graphs = [f"(float[N,2,4,4] x) => (float[N,2,A,B] y) {{ {body} }}" for body in bodies]
        paths = [saved(tmp_path / f"{i}.onnx", g, **CONSTANTS) for i, g in enumerate(graphs)]
        decision = prove(*paths, box=(0.5, 1))
        assert decision.verdict == "refuted" and decision.parting
        return decision.parts_at

    return part


def test_padding_that_moved_into_a_pool_parts_them_there(part):
    padded = f"n = Neg(x) p = Pad(n, pads) pool = {POOL}>(p) y = Neg(pool)"
    folded = f"n = Neg(x) pool = {POOL}, pads=[1,1,1,1]>(n) y = Neg(pool)"
    assert part(padded, folded) == part(folded, padded) == "pool"


@pytest.mark.parametrize(
    ("other", "node"),
    [
        ("c = Conv(x, folded) r = Abs(c) y = Conv(r, V)", None),
        ("c = Conv(x, V) r = Abs(c) y = Conv(r, V)", "n"),  # this c means the other's n
        ("a = Conv(x, folded) b = Relu(a) y = Conv(b, V)", "r"),
        ("a = Conv(x, folded) y = Conv(a, V)", "r"),
        ("a = Conv(x, folded) b = Abs(a) y = Conv(b, W)", "y"),
    ],
)
def test_values_are_paired_though_renamed_or_dropped(part, other, node):
    assert part(NORMED, other) == node


def test_rounding_that_a_cancellation_magnifies_is_still_rounding(part):
    magnified = "a = Add(x, big) b = Mul(a, nearly_one) y = Sub(b, big)"
    assert part(magnified, "y = Identity(x)") is None


def test_a_mask_does_not_make_a_fault_pass_for_rounding(part):
    masked = "h = {}(x) m = Add(h, mask) y = MaxPool<kernel_shape=[1,4]>(m)"
    assert part(masked.format("Neg"), masked.format("Abs")) == "h"


def test_a_node_is_called_by_its_name_and_found_before_a_shared_tail(part):
    assert part("[flip] h = Neg(x) y = Tanh(h)", "h = Abs(x) y = Tanh(h)") == "flip"


def test_a_formula_has_no_nodes():
    assert prove("x", "2*x").parting is None
