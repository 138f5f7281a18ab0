"""The global generators that a plug-in may draw from."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

# Plug-ins need not be thread-safe, and their warnings and global random state are process-wide.
LOCK = threading.RLock()
_LEGACY: Any = np.random  # its stubs lack the two functions that we use


@contextmanager
def lent_generators() -> Iterator[None]:
    """Hold the global generators, and put them back afterwards as they were."""
    with LOCK:
        generator, state = _LEGACY.get_bit_generator(), random.getstate()
        try:
            yield
        finally:
            _LEGACY.set_bit_generator(generator)
            random.setstate(state)


def seed_globals(rng: np.random.Generator) -> int:
    """Seed the lent generators from `rng`. R's is seeded from `random`. Returns the seed."""
    seed = int(rng.integers(2**31))
    _LEGACY.set_bit_generator(np.random.SFC64(seed))
    random.seed(seed)
    return seed
