"""Linear scores of patches, learned from the labels of whole images.

A bag's score for a class is a soft maximum of its patches' scores,

    s = log(sum_i exp(beta w . x_i)) / beta + b,

and w minimises the cross-entropy of the bags, with all classes counting alike. At first w is 0, so
that all patches share the gradient; the patches that bear a label out then draw ever more of it.
"""

from typing import Self

import numpy as np

from akic._arrays import Array, Doubles, Flags, Floats
from akic._native.threads import raise_if_cancelled
from akic._records import Record

SHARPNESS = 2.0
"""beta. It rises from half of this during training."""
STEPS, EPOCHS, BATCH = 160, 6, 512
_RATE, _MOMENTUM, _LENGTH = 4.0, 0.8, 1.3  # The rate suits patches of this root mean square length.
# Hiding patches at random keeps one from explaining its image alone, as a mere blemish could.
_HIDDEN, _FAR_BELOW = 0.5, 1e3


def soft_maximum(scores: Floats, sharpness: float = SHARPNESS) -> tuple[Floats, Floats]:
    """Return it over the last axis, and each patch's share in it."""
    top = scores.max(axis=-1, keepdims=True)
    shares = np.exp(np.maximum(np.float32(sharpness) * (scores - top), -30))
    totals = shares.sum(axis=-1, keepdims=True)
    return (top + np.log(totals) / np.float32(sharpness))[..., 0], shares / totals


def _balanced(flags: Flags, weights: Doubles, *, multilabel: bool) -> Floats:
    """Return (classes, bags): what each error costs. Together they come to about 1."""
    yes, no = ((flags == flag) * weights[:, None] for flag in (1, -1))
    yes, no = (own / np.maximum(own.sum(axis=0), 1e-12) for own in (yes, no))
    costs = yes + no if multilabel else np.broadcast_to(yes.sum(axis=1, keepdims=True), yes.shape)
    return np.asarray(costs.T / max(1, yes.any(axis=0).sum()), np.float32)


def _probabilities(scores: Floats, *, multilabel: bool) -> Floats:
    if multilabel:
        return np.asarray(0.5 + 0.5 * np.tanh(scores / 2))
    return soft_maximum(scores.T, 1)[1].T


class Witness(Record, tag="Witness"):
    """One channel's scorer of patches."""

    weights: Floats
    """(classes, D), for patches as they are stored."""
    biases: Floats

    @classmethod
    def fit(
        cls,
        bags: Array,
        flags: Flags,
        weights: Doubles,
        C: float,
        rng: np.random.Generator,
        *,
        multilabel: bool,
    ) -> Self:
        """Descend with momentum. `bags` is (bags, patches, D), and `flags` (bags, classes)."""
        count, size, depth = bags.shape
        costs, truth = _balanced(flags, weights, multilabel=multilabel), (flags > 0).T
        some = bags[:: -(-count // BATCH)].astype(np.float32)
        scale = np.float32(_LENGTH / (np.sqrt(np.square(some).mean() * depth) or 1))
        parts = np.array_split(rng.permutation(count), -(-count // BATCH))
        steps, decay = max(STEPS, EPOCHS * len(parts)), min(2 / (C * count), 0.5)
        rate = _RATE * min(1, len(truth) / 6)  # A sigmoid or two classes curve more sharply.
        model, velocity = np.zeros((2, len(truth), depth + 1), np.float32)
        for step in range(steps):
            raise_if_cancelled()
            rows = parts[step % len(parts)]
            if step == 0 or len(parts) > 1:
                patches = np.multiply(bags[rows], scale, dtype=np.float32).reshape(-1, depth)
            scores = (model[:, :-1] @ patches.T).reshape(len(model), len(rows), size)
            hidden = rng.random(scores.shape[1:], np.float32) < _HIDDEN
            hidden[hidden.all(axis=1)] = False
            sharpness = SHARPNESS * 2 ** min(0, step / (0.6 * steps) - 1)
            pooled, shares = soft_maximum(scores - hidden * np.float32(_FAR_BELOW), sharpness)
            errors = _probabilities(pooled + model[:, -1:], multilabel=multilabel) - truth[:, rows]
            errors *= costs[:, rows] * len(parts)
            shares *= errors[..., None]
            velocity *= _MOMENTUM
            velocity[:, :-1] += shares.reshape(len(model), -1) @ patches + decay * model[:, :-1]
            velocity[:, -1] += errors.sum(axis=1)
            model -= rate * velocity
        return cls(model[:, :-1] * scale, model[:, -1].copy())

    def patch_scores(self, bags: Array) -> Floats:
        """Return (bags, classes, patches)."""
        return self.weights @ bags.astype(np.float32).transpose(0, 2, 1)

    def scores(self, bags: Array) -> Doubles:
        """Return (bags, classes) log-odds."""
        parts = np.array_split(bags, -(-len(bags) // BATCH))
        pooled = np.concatenate([soft_maximum(self.patch_scores(part))[0] for part in parts])
        return np.asarray(pooled + self.biases, np.float64)
