"""Translating a certificate into a Coq proof over the reals."""

from relumax.coq.translation import coq_text

__all__ = ["coq_text"]
