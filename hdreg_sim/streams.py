"""Random numbers that depend only on the seed, the scenario, the purpose and the replicate."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Sampler = Callable[[np.random.Generator, int], NDArray[Any]]


@dataclass(frozen=True)
class Streams:
    seed: int
    scenario: int = 0

    def generator(self, purpose: str, index: int) -> np.random.Generator:
        key = (zlib.crc32(purpose.encode()), index, self.scenario)
        return np.random.Generator(
            np.random.SFC64(np.random.SeedSequence(self.seed, spawn_key=key))
        )

    def draw(
        self, purpose: str, replicates: range, size: int, sampler: Sampler, per_page: int = 8192
    ) -> NDArray[Any]:
        """`sampler(rng, count)` for these replicates, each of about `size` numbers.

        Starting a generator costs thousands of draws, so small replicates share one, in pages of
        about `per_page` numbers. Pages are drawn whole, whatever block asks for them.
        """
        page = min(128, 1 << max(0, (per_page // max(size, 1)).bit_length() - 1))
        pieces = []
        for index in range(replicates.start // page, -(-replicates.stop // page)):
            drawn, first = sampler(self.generator(purpose, index), page), index * page
            pieces.append(drawn[max(replicates.start - first, 0) : replicates.stop - first])
        return np.concatenate(pieces) if len(pieces) > 1 else np.ascontiguousarray(pieces[0])
