"""Linear discriminant analysis: how much nearer a vector is to a class's mean than to all."""

from typing import NamedTuple

import numpy as np

from searchnb.methods.meaning.boundaries import fit_boundaries
from searchnb.runtime.arrays import Array

# The covariance is shrunk as if so many documents, for each dimension, had shown no correlation.
_PRIOR = 2


class Space(NamedTuple):
    """What is fitted of an embedding. The class means are not: they follow every commit."""

    centre: Array  # of the class means
    precision: Array  # the inverse of the covariance within classes
    noise: float  # a document's expected squared distance from its class's true mean
    boundaries: Array | None = None  # see `boundaries.py`; only an encoder's space has them

    @classmethod
    def fit(cls, vectors: Array, classes: Array, with_boundaries: bool = False) -> Space:
        """From documents' vectors, each with the position of its class."""
        present = vectors.any(axis=1)
        vectors, size = vectors[present], vectors.shape[1]
        if not len(vectors):
            zeros = np.zeros((size, size), np.float32)
            return cls(np.zeros(size, np.float32), zeros, 0.0, zeros if with_boundaries else None)
        _, places, counts = np.unique(classes[present], return_inverse=True, return_counts=True)
        sums = np.add.reduceat(vectors[np.argsort(places, kind="stable")], counts.cumsum() - counts)
        means = (sums / counts[:, None]).astype(np.float32)
        rest, freedom = vectors - means[places], len(vectors) - len(means)
        scatter = (rest.T @ rest).astype(float)
        # The spread of all documents counts as one more, for classes of one document.
        spread = (np.trace(scatter) + vectors.var(axis=0).sum() + 1e-3) / (freedom + 1)
        covariance = (scatter + _PRIOR * spread * np.eye(size)) / (freedom + _PRIOR * size)
        precision = np.linalg.inv(covariance)
        noise = (np.vdot(precision, scatter) + spread / size * np.trace(precision)) / (freedom + 1)
        centre, boundaries = means.mean(axis=0), None
        if with_boundaries:
            boundaries = fit_boundaries(vectors - centre, places, means - centre)
        return cls(centre, precision.astype(np.float32), float(noise), boundaries)

    def means(self, counts: Array, sums: Array) -> Array:
        """From the centre, for classes with so many documents and these sums."""
        means: Array = (sums / np.maximum(counts, 1)[:, None] - self.centre) * (counts > 0)[:, None]
        return means.astype(np.float32)

    def discriminants(self, counts: Array, means: Array) -> tuple[Array, Array]:
        """A direction and an offset for each class, which apply to vectors from the centre.

        The mean of few documents lies far from everything by chance alone, and that is allowed for.
        """
        directions = means @ self.precision
        by_chance = (counts > 0) * self.noise / np.maximum(counts, 1)
        return directions, (by_chance - np.einsum("ij,ij->i", directions, means)) / 2
