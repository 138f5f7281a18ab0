"""Methods that are tuned by a number of components or terms."""

from hdreg_sim.errors import InputError
from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.estimator import Estimate
from hdreg_sim.fitting.fields import EDGE
from hdreg_sim.fitting.grid import Grid, K, common
from hdreg_sim.fitting.search import Search
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.methods.method import Method
from hdreg_sim.settings import Several, Size


class Sized(Method):
    k: Several[Size] | None = None
    df: Several[Size] | None = None

    point_settings = ("k", "df")

    def largest(self, setup: Setup) -> int:
        """The largest size that exists."""
        return setup.p

    def usual_largest(self, setup: Setup) -> int:
        return min(self.largest(setup), setup.kept_terms + setup.room(self.intercept))

    def sizes(self, setup: Setup) -> list[int]:
        if given := self.k or self.df:
            return sorted({k for k in given if k <= self.largest(setup)})
        return list(range(setup.kept_terms, self.usual_largest(setup) + 1))

    def grid(self, block: Block) -> Grid:
        return Grid({K: common(self.sizes(self.inner_setup(block.setup)), len(block))})

    def numbers_per_path(self, setup: Setup) -> int:
        return min(setup.n, setup.p, 100) * setup.numbers_a_point

    def check_shape(self, setup: Setup) -> None:
        super().check_shape(setup)
        inner = self.inner_setup(setup)
        if min(self.k or self.df or [self.largest(inner)]) < inner.kept_terms:
            raise InputError(f"k and max_size count the {inner.kept_terms} kept term(s) too")
        if not self.sizes(inner):
            raise InputError(f"k cannot be more than {self.largest(inner)} here (p = {setup.p})")

    def choose(self, search: Search) -> Estimate:
        estimate = super().choose(search)
        record = estimate.record
        if EDGE in record:  # sizes past the rank all give the last model
            record[EDGE][record[K] == search.path.more()[K][:, -1]] = 1.0
        return estimate
