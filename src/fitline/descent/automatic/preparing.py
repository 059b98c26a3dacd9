"""From blocks to rows that are ready for descent, and from trained parameters back."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack

import numpy as np

from fitline.block import Block, Floats, Layout
from fitline.descent.automatic.decorrelating import decorrelated
from fitline.descent.automatic.scaling import Census, Scaling
from fitline.descent.automatic.settings import Settings
from fitline.descent.automatic.shelf import shelve
from fitline.descent.layers import Array

Blocks = Callable[[], Iterable[Block]]


class Prepared:
    """The training rows, a sample of them, and the rows that stop a network. Close it after use."""

    def __init__(
        self,
        training: Blocks,
        stopping: Blocks | None,
        layout: Layout,
        settings: Settings,
        left_out: Iterable[int] = (),
    ) -> None:
        """`left_out` lists positions of the layout whose coefficients must stay 0."""
        generator = np.random.default_rng(settings.seed)
        census = Census.of(training(), layout, generator)
        if settings.scale:
            scaling = Scaling.standard(layout, census, settings.loss, is_line=not settings.hidden)
        else:
            scaling = Scaling.none(layout, census)
        scaling.scales[[position - 1 for position in left_out]] = np.inf
        # A rate of the user's is meant for standardized terms, and L1 acts on each term alone.
        is_fixed = settings.hidden or settings.rate or settings.alpha * settings.l1_ratio
        if settings.scale and not is_fixed:
            scaling = decorrelated(scaling, training(), settings.alpha)
        self.scaling, self.count = scaling, census.rows
        self.sample = scaling.rows(census.sample)
        with ExitStack() as files:
            self.training = shelve(training(), scaling, generator, files)
            self.stopping = shelve(stopping(), scaling, generator, files) if stopping else None
            self.close = files.pop_all().close

    def in_data_units(self, parameters: list[Array]) -> tuple[Floats, tuple[Floats, ...]]:
        """The first layer as (Layout.size, outputs), and the weights and biases of the others."""
        weights, biases, *rest = *parameters[:-2], *self.scaling.in_target_units(*parameters[-2:])
        return self.scaling.on_raw_terms(weights, biases), tuple(rest)
