"""Random numbers that depend only on the seed, the scenario, the purpose and the replicate."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Sampler = Callable[[np.random.Generator, int], NDArray[Any]]
LONGEST_PAGE = 128  # replicates; a change would change every sample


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
        fitting = max(per_page // max(size, 1), 1)
        page = min(LONGEST_PAGE, 2 ** int(math.log2(fitting)))
        pieces = []
        for index in range(replicates.start // page, math.ceil(replicates.stop / page)):
            drawn = sampler(self.generator(purpose, index), page)
            first = index * page
            pieces.append(drawn[max(replicates.start - first, 0) : replicates.stop - first])
        return np.concatenate(pieces) if len(pieces) > 1 else np.ascontiguousarray(pieces[0])


def fingerprint() -> dict[str, list[float]]:
    """The end of a long run of each kind of draw that we use. numpy may change any of them."""
    size = 1000  # long enough to meet the samplers' rare branches
    samplers: dict[str, Callable[[np.random.Generator], NDArray[Any]]] = {
        "random": lambda rng: rng.random(size),
        "integers": lambda rng: rng.integers(1000, size=size),
        "normal": lambda rng: rng.standard_normal(size),
        "t": lambda rng: rng.standard_t(5, size),
        "gamma": lambda rng: rng.standard_gamma([0.5, 4.0], (size, 2)).ravel(),
        "chisquare": lambda rng: rng.chisquare(5, size),
        "laplace": lambda rng: rng.laplace(size=size),
        "choice": lambda rng: rng.choice(size, size, p=np.full(size, 1 / size)),
        "permuted": lambda rng: rng.permuted(np.arange(size)),
    }
    return {
        name: sampler(Streams(1).generator(name, 0))[-2:].tolist()
        for name, sampler in samplers.items()
    }
