"""Descent that runs itself: it picks and lowers the rate, stops, and keeps the best epoch."""

import math
from dataclasses import replace

import numpy as np

from fitline.descent.automatic.pacing import LinePacer, NetworkPacer, annealing
from fitline.descent.automatic.preparing import Prepared
from fitline.descent.automatic.scaling import robust_spread
from fitline.descent.automatic.settings import Settings
from fitline.descent.automatic.tracing import Tracer
from fitline.descent.layers import Array, Dense, forward
from fitline.descent.network import Sequential
from fitline.descent.optimizers import SGD
from fitline.descent.progress import DivergedError, History, Snapshot, Stepwise
from fitline.descent.rows import ENDLESS
from fitline.descent.trainer import Course, Scorer, Trainer
from fitline.losses import HUBER_SCALES

MOST_RESTARTS = 6
# A run whose best loss is this many times the untrained one's has diverged, if slowly.
LOST = 10


class Schedule(Stepwise):
    """Snapshots and history hold losses in the target's units, and parameters on scaled rows.

    A line is judged on its training rows, and a network on the stopping rows.
    """

    def __init__(self, rows: Prepared, settings: Settings) -> None:
        self.rows, self.settings, self._is_line = rows, settings, not settings.hidden
        self._penalty = settings.penalty_for(rows.scaling)
        self.batch_size = settings.batch_size_for(rows.count)
        self.steps_per_epoch = math.ceil(rows.count / self.batch_size)
        self.first_rate = settings.first_rate(
            rows.count, rows.sample, self.batch_size, self._penalty
        )
        self.restarts = 0
        self._start()

    def _start(self) -> None:
        settings, rows = self.settings, self.rows.count
        layers = [Dense(width, settings.activation) for width in settings.hidden]
        net = Sequential(
            [*layers, Dense(settings.outputs)], self.rows.scaling.inputs, settings.seed
        )
        if self._is_line:
            net.parameters = [np.zeros_like(array) for array in net.parameters]
        if self._penalty.through_origin:
            net.parameters[-1][:] = 0
        self.activations, self._parameters = net.activations, net.parameters
        self.epochs = settings.epochs_for(rows, sum(array.size for array in net.parameters))
        self.best_parameters = [array.copy() for array in net.parameters]
        self.history, self.finished = History(), False

        self._objective = objective = net.objective(settings.loss)
        shuffler = np.random.default_rng([settings.seed, 1])
        course = Course(self.epochs, self.batch_size, shuffler, loss_unit=self._loss_unit)
        optimizer = settings.new_optimizer(self.first_rate)
        self._trainer = Trainer(
            net.parameters, objective, optimizer, self.rows.training, course, penalty=self._penalty
        )
        self.opening = self._trainer.snapshot()
        self.tracer = Tracer(self.opening)
        self._scorer = Scorer(net.parameters, objective, self.rows.stopping or self.rows.training)
        self._threshold = 0.0
        patience = settings.patience_for(self.steps_per_epoch)
        self.pacer = (LinePacer if self._is_line else NetworkPacer)(patience)
        self._follow_residuals()
        self.pacer.begin(self._judge(net.parameters))

    @property
    def threshold(self) -> float:
        """Huber's, in the target's units."""
        return self._threshold * self.rows.scaling.target_scale

    @property
    def _loss_unit(self) -> float:
        scale = self.rows.scaling.target_scale
        return scale if self.settings.loss == "mae" else scale**2

    def _judge(self, parameters: list[Array]) -> float:
        is_penalized = self.settings.alpha and not self.rows.stopping
        return self._scorer(parameters) + (self._penalty.value(parameters) if is_penalized else 0)

    def advance(self, steps: int | None = None) -> Snapshot:
        """If a rate that was not the user's diverges, training starts over from epoch 1."""
        while True:
            try:
                return self._advance(steps)
            except DivergedError:
                if self.settings.rate is not None or self.restarts == MOST_RESTARTS:
                    self.finished = True
                    raise
                self.restarts += 1
                self.first_rate /= 5
                self._start()

    def stop(self) -> None:
        """End here, with the best epoch so far or, before the first has ended, the latest step."""
        self.finished = True
        if not self.pacer.best_epoch:
            self.best_parameters = self._parameters

    def _advance(self, steps: int | None) -> Snapshot:
        shot = self._trainer.advance(min(steps or ENDLESS, self.tracer.steps_to_next_stop))
        unit, validation_loss = self._loss_unit, None
        if shot.ends_epoch:
            judged = self._end_epoch(shot)
            self.history.loss.append(shot.loss * unit)
            if self.rows.stopping:
                self.history.validation_loss.append(validation_loss := judged * unit)
        losses = shot.batch_losses * unit
        shot = replace(
            shot, loss=shot.loss * unit, validation_loss=validation_loss, batch_losses=losses
        )
        self.tracer.add(shot)
        return shot

    def _end_epoch(self, shot: Snapshot) -> float:
        settings, pacer, factor = self.settings, self.pacer, self.pacer.factor
        judged = self._judge(shot.parameters)
        if pacer.observe(judged):
            self.best_parameters = [array.copy() for array in shot.parameters]
        is_milestone = pacer.done or pacer.factor != factor or shot.epoch.bit_count() == 1
        if is_milestone and not self._trainer.finished and self._follow_residuals():
            pacer.rebase(self._judge(self.best_parameters))
        if settings.rate is None or settings.epochs is None:  # given both, the run is the user's
            share = pacer.factor * annealing(shot.epoch, self.epochs)
            self._trainer.optimizer.lr = self.first_rate * share
        self.finished = self._trainer.finished or (pacer.done and settings.epochs is None)
        if self.finished:
            self._refuse_if_lost(judged)
            self._snap_to_zeros()
        return judged

    def _follow_residuals(self) -> bool:
        """For robust losses: their typical size, and Huber's threshold. Return whether it moved."""
        if self.settings.loss not in ("mae", "huber"):
            return False
        predictions = forward(self.best_parameters, self.activations, self.rows.sample.x)
        errors = np.abs(predictions[:, 0] - self.rows.sample.y)
        self.pacer.typical = float(np.quantile(errors, 0.9)) or math.inf
        if self.settings.loss == "mae":
            return False
        threshold = HUBER_SCALES * max(robust_spread(errors) or float(errors.mean()), 1e-6)
        self.pacer.typical *= threshold
        if math.isclose(threshold, self._threshold, rel_tol=0.01 if self._is_line else 0.2):
            return False
        self._threshold = threshold
        self._trainer.use_threshold(threshold)
        self._scorer.use_threshold(threshold)
        return True

    def _refuse_if_lost(self, last: float) -> None:
        start = self.pacer.start
        if start and not min(last, self._trainer.history.loss[-1]) <= LOST * start:
            raise DivergedError(
                f"Training diverged: by epoch {self.pacer.epoch} the loss had grown from "
                f"{start * self._loss_unit:.3g} to {last * self._loss_unit:.3g}."
            )

    def _snap_to_zeros(self) -> None:
        """Small batches keep a lasso's zeros trembling. Steps on all rows lay them to rest."""
        if not (self._is_line and self._penalty.l1):
            return
        parameters = [array.copy() for array in self.best_parameters]
        optimizer = SGD(self.settings.stable_rate(self.rows.sample, ENDLESS, self._penalty))
        objective = replace(self._objective, threshold=self._threshold)
        course = Course(epochs=10, batch_size=ENDLESS, shuffler=None)
        for _ in Trainer(
            parameters, objective, optimizer, self.rows.training, course, None, self._penalty
        ):
            pass
        if self._judge(parameters) <= self.pacer.best:
            self.best_parameters = parameters
