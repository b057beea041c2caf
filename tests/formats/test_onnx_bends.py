"""Graphs with other bends than Relu, and with several inputs or outputs."""

from itertools import product

import numpy as np
import onnx
import pytest
from onnx import helper

import relumax
from relumax import InputError, NotReluNetwork
from relumax.formats import read
from relumax.formats.onnx.bends import BENDS, top_comparators
from relumax.formats.onnx.operators import OPERATORS
from tests.formats.onnx_texts import parsed, session
from tests.helpers import graph_model

INF = np.inf


def node(operator, inputs, outputs="y", **attributes):
    names = [name.replace("_", "") for name in inputs.split()]  # _ is an omitted input
    return helper.make_node(operator, names, outputs.split(), **attributes)


def of_vector(n, nodes, opset=13, **constants):
    """With the input x of shape [n] and the output y. Constants are float32, or int64 arrays."""
    arrays = {
        name: value if isinstance(value, np.ndarray) else np.array(value, np.float32)
        for name, value in constants.items()
    }
    return graph_model(nodes, {"x": [n]}, {"y": [None]}, arrays, opset)


@pytest.fixture
def loaded(tmp_path):
    def load(model, **options):
        onnx.save(model, tmp_path / "a.onnx")
        return read(tmp_path / "a.onnx", **{"any_bends": True, **options})

    return load


def check_values(model, network, rows=20):
    """On small integers, with many ties. The graph has one input and one output."""
    runtime = session(model)
    for x in np.random.default_rng(0).integers(-7, 8, (rows, network.inputs)):
        (y,) = runtime.run(None, {"x": x.astype(np.float32)})
        np.testing.assert_allclose(network.evaluate(x), y.ravel(), 1e-6, 1e-6)


BOUNDS = [None, -INF, -2, 0, 3, INF]


@pytest.mark.parametrize("opset", [6, 13])
def test_clip_with_every_kind_of_bound(loaded, opset):
    for low, high in product(BOUNDS, BOUNDS):
        given = {name: b for name, b in [("min", low), ("max", high)] if b is not None}
        if opset == 6:
            clip = node("Clip", "x", **{name: float(b) for name, b in given.items()})
        else:
            clip = node("Clip", "x " + " ".join(n if n in given else "_" for n in ("min", "max")))
        model = of_vector(1, [clip], opset, **given)
        top = INF if high is None else high
        expected = [min(max(x, -INF if low is None else low), top) for x in range(-5, 6)]
        if np.isinf(expected[0]):
            with pytest.raises(InputError, match=r"Clip node.*infinite"):
                loaded(model)
        elif opset == 13 or expected[0] != top:  # onnxruntime's opset 6 refuses low > high
            network = loaded(model).network
            assert [network.evaluate_exact([x])[0] for x in range(-5, 6)] == expected


def test_the_largest_float_bounds_nothing(loaded):
    clip = node("Clip", "x", min=0.0, max=float(np.finfo("f").max))
    assert loaded(of_vector(1, [clip], 6)).network.widths == (1,)


def test_the_table_computes_no_number():
    third = float(np.float32(1 / 3))
    tiny = float(np.float32(1e-9))
    for name, meaning in BENDS.items():
        bend = meaning({"alpha": third, "beta": tiny}, [np.array(tiny), np.array(third)])
        numbers = [bend.constant, bend.scale, bend.shift]
        numbers += [float(x) for hinge in bend.hinges for x in (hinge.weight, hinge.offset)]
        assert set(map(abs, numbers)) <= {0, 1, third, tiny}, name


@pytest.mark.parametrize("n", range(1, 14))
def test_comparators_put_the_largest_first(n):
    """What holds for all zeros and ones holds for all numbers."""
    given = np.array(list(product([0, 1], repeat=n)))
    for k in range(1, n + 1):
        x = given.copy()
        for first, second in top_comparators(n, k):
            assert len({*first, *second}) == 2 * len(first)
            a, b = x[:, first], x[:, second]
            x[:, first], x[:, second] = np.maximum(a, b), np.minimum(a, b)
        assert (x[:, :k] == -np.sort(-given)[:, :k]).all()
    assert sum(len(first) for first, _ in top_comparators(n, 1)) == n - 1


@pytest.mark.parametrize(
    ("nodes", "widths"),
    [
        ([node("ReduceMax", "x")], (6, 3)),
        ([node("Relu", "x", "r"), node("ReduceMax", "r")], (4, 4, 2)),
        ([node("Relu", "x", "r"), node("ReduceMin", "r")], (4, 4, 2)),
        ([node("Clip", "x zero six", "r"), node("ReduceMax", "r")], (8, 4, 2)),
        ([node("Concat", "x x x", "r", axis=0), node("ReduceMax", "r")], (6, 3)),
        ([node("Max", "six x zero")], (4,)),
        ([node("Max", "x x")], ()),
    ],
)
def test_no_neuron_is_wasted(loaded, nodes, widths):
    model = of_vector(4, nodes, zero=0, six=6)
    network = loaded(model).network
    assert network.widths == widths
    check_values(model, network)


@pytest.mark.parametrize("operator", ["ReduceMax", "ReduceMin"])
def test_the_caller_may_supply_the_network(loaded, operator):
    model = of_vector(5, [node(operator, "x")])
    network = loaded(model, max_network=relumax.build).network
    assert (loaded(model).network.depth, network.depth) == (3, 2)
    check_values(model, network)


@pytest.mark.parametrize(("operator", "loser"), [("Max", -INF), ("Min", INF)])
def test_an_infinity_may_lose_but_not_win(loaded, operator, loser):
    reduce = node(f"Reduce{operator}", "r")
    joined = node("Concat", "c x c", "r", axis=0)
    top = node("TopK", "r k", "y i", largest=int(operator == "Max"))
    for nodes in (
        [node(operator, "x c")],
        [joined, reduce],
        [node("Add", "x c", "r"), reduce],
        [joined, top],
    ):
        model = of_vector(3, nodes, c=[loser, 2, loser], k=np.array([4]))
        check_values(model, loaded(model).network)
        with pytest.raises(InputError, match="an infinite constant reaches"):
            loaded(of_vector(3, nodes, c=[-loser, 2, loser], k=np.array([4])))
    with pytest.raises(InputError, match="an infinite constant reaches its output"):
        loaded(of_vector(3, [joined, top], c=[loser], k=np.array([4])))


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("Abs", "x", "a"), node("Sigmoid", "a")], "Sigmoid node 'y' is not linear"),
        ([node("ArgMax", "x", "i"), node("Cast", "i", to=1)], "ArgMax node 'i' is not linear"),
        ([node("TopK", "x k", "v i"), node("Gather", "x i")], "TopK node 'v' gives indices"),
        ([node("PRelu", "x x")], "PRelu node 'y' multiplies two variables"),
    ],
)
def test_other_functions_are_refused_by_name(loaded, nodes, cause):
    with pytest.raises(NotReluNetwork, match=cause):
        loaded(of_vector(3, nodes, k=np.array([2])))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (node("TopK", "x k", "y i", sorted=0), "leaves the order to the runtime"),
        (node("Max", "x nan"), "NaN"),
        (node("Clip", "x nan"), "NaN"),
        (node("PRelu", "x nan"), "NaN"),
        (node("Clip", "x x"), "not one number"),
    ],
)
def test_nodes_without_one_meaning_are_refused(loaded, bad, cause):
    with pytest.raises(InputError, match=f"{bad.op_type} node.*{cause}"):
        loaded(of_vector(3, [bad], k=np.array([2]), nan=np.nan))


def test_a_maximum_over_the_batch_is_refused(loaded):
    with pytest.raises(InputError, match="mixes the rows"):
        loaded(parsed("(float[N,3] x) => (float[1,3] y) {y = ReduceMax<axes=[0]>(x)}"))


def test_a_bound_from_the_input_allows_one_row(loaded):
    found = loaded(parsed("(float[N,2] x, float[N,1] b) => (float[N,2] y) {y = Clip(x, b)}"))
    assert found.network.evaluate_exact([1, 5, 3]) == (3, 5)
    assert "one row only" in found.notes[0]


def test_a_sum_of_relus_skips_a_layer_in_one_neuron(loaded):
    graph = """(float[N,1] x) => (float[N,1] y)
        {a = Relu(x)  b = %s(a, a)  c = Relu(b)  y = Add(b, c)}"""
    assert loaded(parsed(graph % "Add")).network.widths == (1, 2)
    assert loaded(parsed(graph % "Sub")).network.widths == (1, 3)


TWO_BY_TWO = """(float[N,2] a, float[N,1] b) => (float[N,2] y, float[N,1] z)
    {y = Max(a, b)  z = Abs(b)}"""


def test_tensors_are_joined_in_the_order_of_the_graph(loaded):
    found = loaded(parsed(TWO_BY_TWO))
    assert found.network.evaluate_exact([1, -5, -2]) == (1, -2, 2)
    assert found.run(np.array([[1, -5, -2], [0, 4, 3]])).tolist() == [[1, -2, 2], [3, 4, 3]]
    ends = [(x.name, x.shape, x.batch_axis) for x in found.onnx.inputs + found.onnx.outputs]
    assert ends == [("a", (1, 2), 0), ("b", (1, 1), 0), ("y", (1, 2), 0), ("z", (1, 1), 0)]
    assert found.bends == ("Max node 'y'", "Abs node 'z'")
    with pytest.raises(InputError, match="2 input tensors"):
        loaded(parsed(TWO_BY_TWO), any_bends=False)


@pytest.mark.parametrize(("a", "b", "inputs"), [("3,2", "3,1", 3), ("3,2", "2", 8)])
def test_a_batch_is_one_only_if_all_inputs_have_it(loaded, a, b, inputs):
    found = loaded(parsed(f"(float[{a}] a, float[{b}] b) => (float[{a}] y) {{y = Min(a, b)}}"))
    assert found.network.inputs == inputs and found.run


def test_onnxruntime_checks_every_output(loaded, monkeypatch):
    monkeypatch.setitem(OPERATORS, "Abs", OPERATORS["Relu"])
    with pytest.raises(InputError, match="cannot be read reliably"):
        loaded(parsed(TWO_BY_TWO))


def random_graph(seed):
    """Nodes on tensors [batch, 2, 3] of small integers, from two inputs to two outputs."""
    rng = np.random.default_rng(seed)
    nodes, constants, names = [], {}, ["a", "b"]

    def pick(choices):
        return choices[rng.integers(len(choices))]

    def constant(values):
        constants[f"c{len(constants)}"] = values
        return f"c{len(constants) - 1}"

    def numbers():
        return constant(rng.integers(-3, 4, pick([(), (3,), (2, 1)])).astype("f"))

    def bound():
        return pick(["_", constant(np.float32(rng.integers(-4, 5)))])

    for y in "pqrstu":
        x, other, axis = names[-1], pick(names), pick([1, 2, -1])
        extreme, kind = pick(["Max", "Min"]), rng.integers(9)
        if kind == 0:
            nodes.append(node(pick(["Relu", "Abs", "Neg"]), x, y))
        elif kind == 1:
            nodes.append(node(pick(["LeakyRelu", "HardSigmoid"]), x, y, alpha=pick([-0.5, 0.25])))
        elif kind == 2:
            nodes.append(node("Clip", f"{x} {bound()} {bound()}", y))
        elif kind == 3:
            nodes.append(node(pick(["PRelu", "Add", "Mul"]), f"{x} {numbers()}", y))
        elif kind == 4:
            nodes.append(node(pick(["Add", "Sub"]), f"{x} {other}", y))
        elif kind in (5, 6):
            rivals = [pick([pick(names), numbers()]) for _ in range(rng.integers(4))]
            nodes.append(node(extreme, " ".join([*rivals, x]), y))
        elif kind == 7:
            nodes.append(node(f"Reduce{extreme}", x, f"{y}1", axes=pick([[axis], [1, 2]])))
            nodes.append(node("Sub", f"{y}1 {other}", y))
        else:
            k = constant(np.array([2 if axis == 1 else 3]))
            nodes.append(node("Concat", f"{x} {other}", f"{y}1", axis=axis))
            nodes.append(node("TopK", f"{y}1 {k}", f"{y} {y}2", axis=axis, largest=pick([0, 1])))
        names.append(y)
    shape = ["N", 2, 3]
    return graph_model(nodes, {"a": shape, "b": shape}, {"u": shape, "r": shape}, constants)


@pytest.mark.slow
def test_random_graphs_mean_what_onnxruntime_means(loaded):
    for seed in range(80):
        model = random_graph(seed)
        network = loaded(model, max_network=relumax.build if seed % 10 == 0 else None).network
        x = np.random.default_rng(seed).integers(-6, 7, (30, 2, 2, 3)).astype("f")
        outputs = session(model).run(None, {"a": x[:, 0], "b": x[:, 1]})
        expected = np.stack(outputs, axis=1).reshape(30, -1)
        actual = network.evaluate(x.reshape(30, -1))
        np.testing.assert_allclose(actual, expected, 1e-5, 1e-5, err_msg=f"seed {seed}")


@pytest.mark.parametrize("any_bends", [True, False])
def test_a_large_graph_is_refused_with_its_size(loaded, any_bends):
    """The first layers of a ResNet-18."""
    nodes = [
        node("Conv", "x w", "c", strides=[2, 2], pads=[3] * 4),
        node("MaxPool", "c", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
    ]
    ends = {"x": ["N", 3, 224, 224]}, {"y": ["N", 64, 56, 56]}
    model = graph_model(nodes, *ends, {"w": np.ones((64, 3, 7, 7), "f")})
    with pytest.raises(
        InputError, match="118,013,952 weights or more, over the limit of 20,000,000"
    ):
        loaded(model, any_bends=any_bends)


@pytest.mark.parametrize(
    "line",
    ["MaxPool<kernel_shape=[50]>(x)", "AveragePool<kernel_shape=[500]>(x)", "Max(x, tall)"],
)
def test_pools_and_maxima_count_as_weights(loaded, line):
    tall = ",".join(["0"] * 50)
    graph = f"(float[N,1,60000] x) => (y) <float[50,1] tall = {{{tall}}}> {{y = {line}}}"
    with pytest.raises(InputError, match="over the limit of 20,000,000"):
        loaded(parsed(graph))


@pytest.fixture
def graphs(run):
    onnx.save(parsed(TWO_BY_TWO), "two.onnx")
    for name, line in ("max", "ReduceMax<axes=[1]>"), ("soft", "Softmax"):
        onnx.save(parsed(f"(float[N,3] x) => (float[N,M] y) {{y = {line}(x)}}"), f"{name}.onnx")


MEANING = "max(x1, x3); max(x2, x3); abs(x3)"
LAYOUT = "'a' [1, 2], 'b' [1, 1] -> 'y' [1, 2], 'z' [1, 1]."
WRITTEN = "the Max node 'y' and 1 more were written as ReLUs"


def test_prove(run, graphs):
    proved = run("prove two.onnx", MEANING)
    assert proved.status == 0 and LAYOUT in proved.text and WRITTEN in proved.text
    assert run("prove two.onnx", MEANING.replace("abs", "relu")).status == 1
    assert run("prove max.onnx").status == 0
    assert run("prove soft.onnx").refused("Softmax node 'y'")


@pytest.mark.parametrize("command", ["compile", "export"])
def test_compile_and_export(run, graphs, command):
    text = run(f"{command} two.onnx --out out.onnx").text
    assert LAYOUT in text and WRITTEN in text and "skip" not in text
    report = run(f"{command} two.onnx --out out.onnx --json").json
    assert report["neurons"] == relumax.load("out.onnx").neurons
    assert LAYOUT in report["reading_notes"][0]
    assert run("prove out.onnx", MEANING).status == 0
    assert run(f"{command} soft.onnx --out out.onnx").refused("Softmax node 'y'")


def test_against(run, graphs):
    run("compile --out right.onnx", MEANING)
    run("compile --out wrong.onnx", MEANING.replace("abs", "relu"))
    verified = run("verify right.onnx --against two.onnx --prove")
    assert verified.status == 0 and LAYOUT in verified.text and WRITTEN in verified.text
    assert run("verify wrong.onnx --against two.onnx").status == 1
    assert run("verify right.onnx --against soft.onnx").refused("Softmax node 'y'")
    z3 = pytest.importorskip("z3")
    for name, answer in ("right", z3.unsat), ("wrong", z3.sat):
        assert LAYOUT in run(f"export {name}.onnx --against two.onnx --out claim.smt2").text
        solver = z3.Solver()
        solver.from_file("claim.smt2")
        assert solver.check() == answer


def test_verify_still_wants_a_relu_network(run, graphs):
    result = run("verify max.onnx --json")
    assert (result.status, result.json["verdict"]) == (1, "refuted")
    assert "not a ReLU network" in result.text and "`relumax prove` also takes" in result.text
    assert "prove" not in run("verify soft.onnx").text
    assert run("verify two.onnx").refused("2 input tensors", "relumax prove")
    with pytest.raises(NotReluNetwork):
        relumax.load("max.onnx")
