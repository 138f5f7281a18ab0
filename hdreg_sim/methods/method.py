"""What our own tuned methods share: each works on reduced training sets."""

from typing import ClassVar

from hdreg_sim.fitting.block import Block
from hdreg_sim.fitting.grid import Grid
from hdreg_sim.fitting.path import LinearPath
from hdreg_sim.fitting.setup import Setup
from hdreg_sim.fitting.splits import Split
from hdreg_sim.fitting.training import Training
from hdreg_sim.fitting.tuned import Tuned


class Method(Tuned):
    linear_at_a_point: ClassVar[bool] = False  # linear in y, once its parameter is fixed

    def path(self, training: Training, grid: Grid, setup: Setup) -> LinearPath:
        raise NotImplementedError

    def full(self, block: Block) -> Training:
        return block.full(self.standardize, self.intercept)

    def trace(self, split: Split, grid: Grid) -> LinearPath:
        return self.path(split.training(self.standardize, self.intercept), grid, split.block.setup)

    @property
    def is_linear(self) -> bool:
        return self.linear_at_a_point and self.untuned
