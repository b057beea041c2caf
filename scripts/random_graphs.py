"""Pairs of small random ONNX graphs: equal by construction, near misses, and unrelated.

A graph is a chain of steps. Each step has spellings that mean the same at every size, and near
misses that give the same shape at the sizes for which the graph was drawn. Those sizes are often
1, where a maximum is a sum and a transpose does nothing.
"""

from dataclasses import dataclass, replace
from math import prod

import numpy as np
import onnx
import onnx.parser

_HEADER = '<ir_version: 8, opset_import: ["": 15]>'
_MOST_NUMBERS = 12  # in a tensor, so that a proof takes milliseconds


@dataclass(frozen=True)
class Step:
    """Nodes as text, from X to Y. Other names that start with T are the step's own."""

    shape: tuple[int, ...]
    alike: list[str]
    near: list[str]


@dataclass(frozen=True)
class Graph:
    sizes: tuple[int, ...]
    """Those of each input, as it was drawn."""
    inputs: dict[str, tuple[int | str, ...]]
    """The declared shapes, with a name for each dynamic axis."""
    spellings: tuple[str, ...]
    rank: int
    """That of the output."""
    is_stale: bool
    """Whether its shapes were inferred before the inputs were made dynamic."""

    def text(self, is_fixed=False):
        inputs = ", ".join(
            f"float[{_listed(self.sizes if is_fixed else shape)}] {name}"
            for name, shape in self.inputs.items()
        )
        names = ["x", *(f"v{k}" for k in range(1, len(self.spellings))), "y"]
        nodes = [
            spelling.replace("@X", names[k]).replace("@Y", names[k + 1]).replace("@T", f"t{k}_")
            for k, spelling in enumerate(self.spellings)
        ]
        output = f"float[{_listed('?' * self.rank)}]" if self.rank else "float"
        return f"{_HEADER} g ({inputs}) => ({output} y) {{ {' '.join(nodes)} }}"

    def meaning(self):
        """The model without any shape that could mislead a runtime."""
        model = onnx.parser.parse_model(self.text())
        model.graph.output[0].type.tensor_type.ClearField("shape")
        return model

    def file(self):
        model = onnx.parser.parse_model(self.text())
        if self.is_stale:
            fixed = onnx.parser.parse_model(self.text(is_fixed=True))
            model.graph.value_info.extend(onnx.shape_inference.infer_shapes(fixed).graph.value_info)
        return model


def _listed(values):
    return ",".join(map(str, values))


def _floats(name, array):
    shape = f"[{_listed(array.shape)}]" if array.ndim else ""
    return f"@T{name} = Constant<value=float{shape} {{{_listed(array.flat)}}}>()"


def _integers(name, *values):
    return f"@T{name} = Constant<value=int64[{len(values)}] {{{_listed(values)}}}>()"


def _weights(rng, *shape):
    return np.array([rng.choice([-2, -1, 0, 1, 1, 2]) for _ in range(prod(shape))]).reshape(shape)


def _resized(shape, axis, *sizes):
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


# ---- The steps. Each takes the shape of X, and an axis of it. ----


def _relu(rng, shape, axis):
    zero = _floats("z", np.array(0))
    alike = ["@Y = Relu(@X)", f"{zero} @Y = Max(@X, @Tz)", f"{zero} @Y = Clip(@X, @Tz)"]
    alike.append("@Tn = Neg(@X) @Tr = Relu(@Tn) @Y = Add(@X, @Tr)")
    return Step(shape, alike, ["@Y = Abs(@X)", "@Y = LeakyRelu<alpha=0.125>(@X)"])


def _broadcast(rng, shape, axis):
    """The constant may have the length that a dynamic axis was drawn with."""
    own = [rng.choice([1, size]) for size in shape[axis:]]
    full = list(shape)
    if shape[axis] == 1 and rng.random() < 0.3:
        own[0] = full[axis] = 2
    constant = _weights(rng, *own)
    operator = rng.choice(["Add", "Mul", "Max", "Min"])
    alike = [f"{_floats('c', constant)} @Y = {operator}({pair})" for pair in ("@X,@Tc", "@Tc,@X")]
    near = [f"{_floats('c', np.flip(constant) + k)} @Y = {operator}(@X, @Tc)" for k in (0, 1)]
    return Step(tuple(full), alike, near)


def _product(rng, shape, axis):
    matrix = _weights(rng, shape[-1], rng.choice([shape[-1], 2]))
    alike = [f"{_floats('w', matrix)} @Y = MatMul(@X, @Tw)"]
    near = [f"{_floats('w', np.flip(matrix))} @Y = MatMul(@X, @Tw)"]
    if len(shape) == 2:
        alike.append(f"{_floats('w', matrix.T)} @Y = Gemm<transB=1>(@X, @Tw)")
        transposed = f"{_floats('w', matrix)} @Tp = Gemm<transA=1, transB=1>(@Tw, @X)"
        alike.append(f"{transposed} @Y = Transpose(@Tp)")
        if shape[0] == matrix.shape[1]:
            near.append(f"{transposed} @Y = Identity(@Tp)")
    return Step((*shape[:-1], matrix.shape[1]), alike, near)


def _transpose(rng, shape, axis):
    order = rng.sample(range(len(shape)), len(shape))
    moved = tuple(shape[k] for k in order)
    alike = [f"@Y = Transpose<perm=[{_listed(order)}]>(@X)"]
    reverse = [len(shape) - 1 - k for k in order]
    alike.append(f"@Tr = Transpose(@X) @Y = Transpose<perm=[{_listed(reverse)}]>(@Tr)")
    near = [f"{_integers('s', *moved)} @Y = Reshape(@X, @Ts)"]
    if moved == shape:
        near.append("@Y = Identity(@X)")
    return Step(moved, alike, near)


def _concat(rng, shape, axis):
    constant = _weights(rng, *_resized(shape, axis, 1)) * rng.choice([0, 1])
    other, length = rng.choice([(_floats("o", constant), 1), ("@To = Neg(@X)", shape[axis])])
    alike = [f"{other} @Y = Concat<axis={k}>(@X, @To)" for k in (axis, axis - len(shape))]
    near = [f"{other} @Y = Concat<axis={axis}>(@To, @X)"]
    return Step(_resized(shape, axis, shape[axis] + length), alike, near)


def _reductions(axis, keep):
    along = f"<axes=[{axis}], keepdims={keep}>"
    summed = f"{_integers('a', axis)} @Ts = ReduceSum<keepdims={keep}>"
    return [
        [f"@Y = ReduceMax{along}(@X)", f"@Tn = Neg(@X) @Tm = ReduceMin{along}(@Tn) @Y = Neg(@Tm)"],
        [f"@Y = ReduceMin{along}(@X)", f"@Tn = Neg(@X) @Tm = ReduceMax{along}(@Tn) @Y = Neg(@Tm)"],
        [
            f"{summed}(@X, @Ta) @Y = Identity(@Ts)",
            f"@Tn = Neg(@X) {summed}(@Tn, @Ta) @Y = Neg(@Ts)",
        ],
    ]


def _reduction(rng, shape, axis):
    keep = rng.choice([0, 1]) if len(shape) > 1 else 1
    alike, *others = rng.sample(_reductions(axis, keep), 3)
    near = [spellings[0] for spellings in others]
    if keep and shape[axis] == 1:
        near.append("@Y = Identity(@X)")
    return Step(_resized(shape, axis, *[1] * keep), alike, near)


def _reduction_with_zero(rng, shape, axis):
    """Of ReLUs and a row of zeros. With one ReLU, their maximum is their sum."""
    zeros = _floats("z", np.zeros(_resized(shape, axis, 1), int))
    joined = f"@Tr = Relu(@X) {zeros} @Tc = Concat<axis={axis}>(@Tz, @Tr)"
    maxima, _, sums = (
        [f"{joined} {spelling.replace('@X', '@Tc')}" for spelling in spellings]
        for spellings in _reductions(axis, 1)
    )
    return Step(_resized(shape, axis, 1), maxima, sums)


def _selection(rng, shape, axis):
    """The first place. Where the axis was drawn with one, that is also the last, and all."""

    def sliced(start, end):
        bounds = f"{_integers('s', start)} {_integers('e', end)} {_integers('a', axis)}"
        return f"{bounds} @Y = Slice(@X, @Ts, @Te, @Ta)"

    def gathered(place):
        return f"{_integers('i', place)} @Y = Gather<axis={axis}>(@X, @Ti)"

    near = [gathered(-1)]
    if shape[axis] == 1:
        near += [sliced(0, 2), "@Y = Identity(@X)"]
    else:
        near.append(f"{_integers('p', 1, shape[axis] - 1)} @Y, @Tr = Split<axis={axis}>(@X, @Tp)")
    return Step(_resized(shape, axis, 1), [sliced(0, 1), gathered(0)], near)


def _flatten(rng, shape, axis):
    rest = prod(shape[1:])
    first = f"@Tn = Shape<end=1>(@X) {_integers('r', -1)} @Ts = Concat<axis=0>(@Tn, @Tr)"
    alike = ["@Y = Flatten(@X)", f"{first} @Y = Reshape(@X, @Ts)"]
    alike.append(f"{_integers('s', 0, -1)} @Y = Reshape(@X, @Ts)")
    targets = (-1, rest), (shape[0], -1), (shape[0], rest)
    near = [f"{_integers('s', *target)} @Y = Reshape(@X, @Ts)" for target in targets]
    return Step((shape[0], rest), alike, near)


def _squeeze(rng, shape, axis):
    ones = [k for k, size in enumerate(shape) if size == 1]
    if not ones or len(ones) == len(shape):
        unsqueezed = f"{_integers('a', axis)} @Y = Unsqueeze(@X, @Ta)"
        return Step(_resized(shape, axis, 1, shape[axis]), [unsqueezed], [unsqueezed])
    listed = f"{_integers('a', *ones)} @Y = Squeeze(@X, @Ta)"
    one, other = rng.sample([listed, "@Y = Squeeze(@X)"], 2)
    return Step(tuple(size for size in shape if size > 1), [one], [other])


def _growth(rng, shape, axis):
    """One more place along the axis."""
    pads = [0] * (2 * len(shape))
    pads[axis] = 1
    modes = rng.sample(["constant", "edge"], 2)
    one, other = (f'{_integers("p", *pads)} @Y = Pad<mode="{mode}">(@X, @Tp)' for mode in modes)
    near = [other]
    if shape[axis] == 1:
        twice = _integers("r", *_resized([1] * len(shape), axis, 2))
        near += [f"{twice} @Y = {operator}(@X, @Tr)" for operator in ("Tile", "Expand")]
    return Step(_resized(shape, axis, shape[axis] + 1), [one], near)


def _pool(rng, shape, axis):
    if len(shape) != 3:
        return _reduction(rng, shape, axis)
    pool = "MaxPool<kernel_shape=[{}], pads=[{}]>".format
    alike = [
        f"@Y = {pool(3, '1,1')}(@X)",
        f"@Th = {pool(2, '1,0')}(@X) @Y = {pool(2, '0,1')}(@Th)",
    ]
    zeros = f"{_integers('p', 0, 0, 1, 0, 0, 1)} @Tz = Pad(@X, @Tp) @Y = {pool(3, '0,0')}(@Tz)"
    return Step(shape, alike, [zeros, f"@Y = {pool(5, '2,2')}(@X)"])


def _cast(rng, shape, axis):
    narrow, wide = (f"@Tc = Cast<to={to}>(@X) @Y = Cast<to=1>(@Tc)" for to in (10, 11))
    negated = "@Tn = Neg(@X) @Tp = Neg(@Tn) " + narrow.replace("@X", "@Tp")
    alike, near = rng.sample([[narrow, negated], [wide, "@Y = Identity(@X)"]], 2)
    return Step(shape, alike, near)


def _second_input(rng, shape, axis):
    """Only ever the first step."""
    alike = ["@Y = Max(@X, z)", "@Td = Sub(@X, z) @Tr = Relu(@Td) @Y = Add(@Tr, z)"]
    if rng.random() < 0.5:
        return Step(shape, alike, ["@Y = Min(@X, z)"])
    return Step(shape, ["@Y = Identity(@X)"], ["@Ts = Add(@X, z) @Y = Sub(@Ts, z)"])


def _normalization(rng, shape, axis):
    """Only ever the last step, as a Cast would magnify the rounding of its root."""
    channels = shape[1] if len(shape) > 1 else 1

    def normalized(scale, variance):
        numbers = {"s": scale, "b": 1, "m": -1, "v": variance}
        constants = " ".join(_floats(k, np.full(channels, value)) for k, value in numbers.items())
        return f"{constants} @Y = BatchNormalization<epsilon=0.0>(@X, @Ts, @Tb, @Tm, @Tv)"

    return Step(shape, [normalized(1, 2)], [normalized(1, 3), normalized(2, 8)])


_STEPS = [
    *(_relu, _relu, _broadcast, _product, _transpose, _transpose, _concat, _reduction, _reduction),
    *(_reduction_with_zero, _selection, _flatten, _squeeze, _growth, _pool, _cast),
]


def _steps(rng, shape, has_second_input, dynamic):
    steps = [_second_input(rng, shape, 0)] if has_second_input else []
    count = rng.randint(1, 4)
    while len(steps) < count:
        axis = rng.randrange(len(shape))
        if axis in dynamic and rng.random() < 0.5:  # or most graphs would be refused
            axis = rng.randrange(len(shape))
        step = rng.choice(_STEPS)(rng, shape, axis)
        if prod(step.shape) <= _MOST_NUMBERS:
            steps.append(step)
            shape = step.shape
    if len(shape) > 1 and rng.random() < 0.05:
        steps.append(_normalization(rng, shape, 0))
    return steps


def random_pair(rng):
    """The kind of pair, and its two graphs."""
    sizes = [rng.choice([1, 2, 2, 3]), *rng.choice([(2,), (3,), (1,), (2, 2), (1, 3), (2, 1)])]
    dynamic = rng.choice([[], [], [0], [0], [0], [0], [1], [len(sizes) - 1], [0, len(sizes) - 1]])
    for axis in dynamic:
        sizes[axis] = rng.choice([1, 1, 2])

    def declared(prefix):
        return tuple(f"{prefix}{k}" if k in dynamic else size for k, size in enumerate(sizes))

    inputs = {"x": declared("n")}
    if rng.random() < 0.1:
        inputs["z"] = declared(rng.choice("nnm"))

    def spelled(steps):
        spellings = tuple(rng.choice(step.alike) for step in steps)
        return Graph(tuple(sizes), inputs, spellings, len(steps[-1].shape), rng.random() < 0.4)

    steps = _steps(rng, tuple(sizes), "z" in inputs, dynamic)
    kind = rng.choices(["equal", "near", "unrelated"], [4, 5, 1])[0]
    others = list(steps)
    if kind == "near":
        place = rng.randrange(len(steps))
        others[place] = replace(steps[place], alike=steps[place].near)
    elif kind == "unrelated":
        others = _steps(rng, tuple(sizes), "z" in inputs, dynamic)
    left, right = rng.sample([spelled(steps), spelled(others)], 2)
    if dynamic and rng.random() < 0.1:
        right = replace(right, inputs=dict.fromkeys(inputs, tuple(sizes)))
    return kind, left, right
