"""The names by which rewriting/plain.py still makes a FloatNetwork."""

from relumax.sampling.networks import FloatNetwork

runnable = FloatNetwork.of


def Runner(file: FloatNetwork) -> FloatNetwork:
    return file
