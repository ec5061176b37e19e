"""Learns a Model from examples. `id3` is the textbook algorithm; `methods` has the others."""

from rulegen.learn.information import entropy, information_gain
from rulegen.learn.learner import learn

__all__ = ["entropy", "information_gain", "learn"]
