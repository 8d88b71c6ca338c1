"""Training of `gflownet` by trajectory balance, and sampling from the trained model."""

import math
from typing import NoReturn

import numpy as np
import torch

import vacuabench as vb
from vacuabench_plugins.gflownet.model import AutoregressiveModel, DigitLayout
from vacuabench_plugins.gflownet.replay_buffer import (
    ReplayBuffer,
    Samples,
    VisitCounter,
    concatenate_samples,
)
from vacuabench_plugins.gflownet.reward import Reward
from vacuabench_plugins.gflownet.settings import GflownetSettings
from vacuabench_plugins.policy_file import Policy

_MAX_DIMENSION = 1000
_MAX_SAMPLE_COUNT = 2048
_CALIBRATION_SAMPLE_COUNT = 512
_EVALUATIONS_PER_SAMPLE = 1000
"""An update samples one state per this many evaluations so far, so batches grow during a run.

Sampling costs less than training, and late updates change the model little.
"""
_WARMUP_UPDATE_COUNT = 200
"""Adam's first steps move every weight by the full learning rate, which ruins a trained model."""
_HUBER_DELTA = 2.0
_UPDATES_PER_LOG_POINT = 20


class GflownetLearner:
    """The `Learner` of `gflownet`.

    Raises:
        Skip: If the states are too long, or `policy` has another shape.
    """

    def __init__(self, run: vb.Run, settings: GflownetSettings, policy: Policy | None) -> None:
        if run.space.dimension > _MAX_DIMENSION:
            raise vb.Skip(
                f"a state has {run.space.dimension:,} entries, but the autoregressive model "
                f"supports at most {_MAX_DIMENSION:,}"
            )
        self._run = run
        self._settings = settings
        self._is_pretrained = policy is not None
        layout = DigitLayout.from_space(run.space)
        if policy is None:
            self._model = AutoregressiveModel.create_random(layout, settings.width, run.rng)
        else:
            width = policy.arrays[0].shape[-1]
            policy.require_shapes(AutoregressiveModel.get_parameter_shapes(layout, width))
            self._model = AutoregressiveModel(layout, policy.arrays)

    def get_arrays(self) -> list[vb.Array]:
        return self._model.get_arrays()

    def train_policy(self, evaluation_limit: int) -> None:
        trainer = _Trainer(self._run, self._model, self._settings, self._is_pretrained)
        try:
            while self._run.evaluations() < evaluation_limit:
                trainer.run_update(evaluation_limit - self._run.evaluations())
        finally:
            trainer.log_curves()

    def sample_policy(self) -> NoReturn:
        run = self._run
        while True:
            levels, _ = self._model.sample_levels(_MAX_SAMPLE_COUNT, run.random, exploration=0.0)
            run.evaluate(run.space.low + run.space.step * levels)


class _Trainer:
    """Fits a model to the reward. The constructor spends evaluations to calibrate the reward."""

    def __init__(
        self,
        run: vb.Run,
        model: AutoregressiveModel,
        settings: GflownetSettings,
        is_pretrained: bool,
    ) -> None:
        self._run = run
        self._model = model
        self._settings = settings
        self._optimiser = torch.optim.Adam(model.parameters, settings.learning_rate, fused=True)
        self._visit_counter = VisitCounter(run.problem)
        shape = (_CALIBRATION_SAMPLE_COUNT, run.space.dimension)
        samples = self._evaluate_levels(run.rng.integers(run.space.levels, size=shape))
        self._reward = Reward.calibrate(
            run.space, samples.values, settings.sharpness, settings.resolution
        )
        run.log("reward scale", self._reward.scale)
        run.log("reward exponent", self._reward.exponent)
        self._warmup_update_count = _WARMUP_UPDATE_COUNT if is_pretrained else 1
        self._update_count = 0
        if is_pretrained:
            # Replaying uniform states would undo the earlier training.
            levels, _ = model.sample_levels(_MAX_SAMPLE_COUNT, run.random, exploration=0.0)
            samples = self._evaluate_levels(levels)
        self._replay_buffer = ReplayBuffer(samples, self._compute_targets)
        self._log_weights: list[vb.Floats] = []
        self._losses: list[float] = []

    def run_update(self, max_evaluations: int) -> None:
        """Sample and evaluate at most `max_evaluations` states, and take one optimiser step."""
        settings = self._settings
        grown_count = min(self._run.evaluations() // _EVALUATIONS_PER_SAMPLE, _MAX_SAMPLE_COUNT)
        sample_count = min(max(settings.batch, grown_count), max_evaluations)
        levels, log_probabilities = self._model.sample_levels(
            sample_count, self._run.random, settings.exploration
        )
        samples = self._evaluate_levels(levels)
        self._log_weights.append(self._reward.compute_logs(samples.values) - log_probabilities)
        self._replay_buffer.add_samples(samples)
        batch = concatenate_samples(
            samples.select_rows(slice(settings.batch)),
            self._replay_buffer.draw_samples(settings.replay, self._run.rng),
        )
        loss = _compute_trajectory_balance_loss(
            self._model.compute_log_probabilities(batch.levels),
            torch.from_numpy(self._compute_targets(batch)).float(),
        )
        self._update_count += 1
        warmup_fraction = min(1.0, self._update_count / self._warmup_update_count)
        self._optimiser.param_groups[0]["lr"] = warmup_fraction * settings.learning_rate
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self._optimiser.step()
        self._losses.append(loss.item())
        if len(self._losses) == _UPDATES_PER_LOG_POINT:
            self.log_curves()

    def log_curves(self) -> None:
        """Log the mean loss and the estimate of log Z, over the updates since the last call.

        Z is the sum of R over all states, and the mean of R / probability estimates it without
        bias. The logarithm of that mean is too low while the model misses part of the reward.
        """
        if not self._losses:
            return
        log_weights = np.concatenate(self._log_weights)
        self._run.log("log Z", np.logaddexp.reduce(log_weights) - math.log(len(log_weights)))
        self._run.log("loss", np.mean(self._losses))
        self._log_weights = []
        self._losses = []

    def _evaluate_levels(self, levels: vb.Ints) -> Samples:
        states = self._run.space.low + self._run.space.step * levels
        values = self._run.evaluate(states)
        return Samples(levels, values, self._visit_counter.add_visits(states, values))

    def _compute_targets(self, samples: Samples) -> vb.Floats:
        """Return log R, minus a penalty on often visited classes that prevents mode collapse."""
        penalties = self._settings.novelty * np.log(self._visit_counter.get_counts(samples.keys))
        return self._reward.compute_logs(samples.values) - penalties


def _compute_trajectory_balance_loss(
    log_probabilities: torch.Tensor, log_rewards: torch.Tensor
) -> torch.Tensor:
    """Return the mean Huber loss of log Z + log P(x) - log R(x).

    Each state has one trajectory, so the backward policy is 1. log Z is fitted to each batch as a
    median, so that it needs no learning rate of its own and follows a target that changes.
    """
    residuals = log_rewards - log_probabilities
    log_z = residuals.detach().median().expand_as(residuals)
    return torch.nn.functional.huber_loss(residuals, log_z, delta=_HUBER_DELTA)


def _warm_up_torch() -> None:
    """Run one update at import, so that torch's first-call cost of about 1 s is not search time."""
    layout = DigitLayout.from_space(vb.Space(2, 0, 1))
    model = AutoregressiveModel.create_random(layout, 2, np.random.default_rng(0))
    optimiser = torch.optim.Adam(model.parameters, fused=True)
    log_probabilities = model.compute_log_probabilities(np.zeros((2, 2), np.int64))
    loss = _compute_trajectory_balance_loss(log_probabilities, torch.arange(2.0))
    loss.backward()  # type: ignore[no-untyped-call]
    optimiser.step()


_warm_up_torch()
