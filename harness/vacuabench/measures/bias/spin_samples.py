"""The distances, counts and principal components of a sequence of spin states."""

from dataclasses import dataclass

import numpy as np

from vacuabench.utils.arrays import Array, Bools, Floats, Ints
lazy from vacuabench.measures.bias.bit_counts import add_distances, count_bits

COMPONENT_COUNT = 10
_BITS_PER_WORD = 64


@dataclass(frozen=True)
class SpinSamples:
    """The statistics of the states from which the bias scores are computed."""

    distances: Floats
    """Hamming distances between the samples."""
    high_counts: Array
    """For each position, in how many samples it is high."""
    flip_counts: Array
    """For each position, how often it changes from one sample to the next."""

    @classmethod
    def from_words(cls, words: Ints, position_count: int) -> SpinSamples:
        """Summarise samples that are packed one per row, with 64 positions per word."""
        distances = np.zeros((len(words), len(words)))
        add_distances(words, distances)
        high_counts, flip_counts = np.zeros((2, _BITS_PER_WORD * words.shape[1]), np.int32)
        count_bits(words, high_counts, flip_counts)
        return cls(
            distances + distances.T, high_counts[:position_count], flip_counts[:position_count]
        )

    @classmethod
    def from_bits(cls, bits: Bools) -> SpinSamples:
        """Summarise samples that are given one per row, with True where a spin is high."""
        return cls.from_words(pack_bits(bits), bits.shape[1])


def pack_bits(bits: Bools) -> Ints:
    """Return each row of `bits` as 64-bit words, lowest bit first."""
    padded_bits = np.pad(bits, ((0, 0), (0, -bits.shape[1] % _BITS_PER_WORD)))
    return np.packbits(padded_bits, axis=1, bitorder="little").view(np.int64)


@dataclass(frozen=True)
class Components:
    """The leading principal components of spin samples."""

    coordinates: Floats
    """The coordinate of each sample along each component."""
    eigenvalues: Floats
    """The leading eigenvalues of X Xᵀ, for centred ±1 samples X."""
    total: float
    """The sum of all eigenvalues."""

    @classmethod
    def from_distances(cls, distances: Floats, count: int) -> Components:
        """Compute `count` components from the Gram matrix, which is far smaller than the states."""
        # For ±1 vectors x·y = N - 2d, and centring removes the N.
        row_means = distances.mean(axis=1)
        gram_matrix = -2 * (distances - row_means - row_means[:, None] + row_means.mean())
        # Importing scikit-learn for this would take a quarter of a report's memory.
        eigenvalues, vectors = np.linalg.eigh(gram_matrix)
        leading = np.argsort(-eigenvalues)[: min(count, len(distances) - 1)]
        eigenvalues = np.maximum(eigenvalues[leading], 0)
        vectors = vectors[:, leading]
        signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(leading))])
        return cls(vectors * signs * np.sqrt(eigenvalues), eigenvalues, float(gram_matrix.trace()))

    def fit_polynomial(self, degree: int) -> np.polynomial.Chebyshev:
        """Fit component number `degree` by a polynomial of that degree in the first."""
        first_component = self.coordinates[:, 0]
        # With `full`, a rank-deficient fit gives no warning.
        fit = np.polynomial.Chebyshev.fit(
            first_component, self.coordinates[:, degree - 1], degree, full=True
        )
        return fit[0]

    def compute_r_squared(self, degree: int) -> float:
        """Return the R² of `fit_polynomial(degree)`."""
        component = self.coordinates[:, degree - 1]
        residuals = component - self.fit_polynomial(degree)(self.coordinates[:, 0])
        return float(1 - (residuals @ residuals) / (component @ component))
