"""The base of the torch searchers: a training phase, a saved policy, and a sampling phase."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn, Protocol

lazy import torch

import vacuabench as vb
from vacuabench_plugins.policy_file import Policy, read_policy, write_policy

POLICY_FILE_NAME = "policy.npz"


class Learner(Protocol):
    """The model of one run."""

    def train_policy(self, evaluation_limit: int) -> None:
        """Train until the run has spent at least `evaluation_limit` evaluations."""

    def sample_policy(self) -> NoReturn:
        """Search with fixed weights until the run ends."""

    def get_arrays(self) -> list[vb.Array]:
        """Return the weights."""


class LearnedSearcher(vb.Searcher):
    """Training counts against the budget, and solutions evaluated in training count as found."""

    repeats_exactly = False
    results_depend_on = ("torch",)

    training: int | None = vb.parameter(
        None, "evaluations after which training ends and sampling begins", ge=1
    )
    policy: Path | None = vb.parameter(None, "saved weights to sample with, without training")
    continue_from: Path | None = vb.parameter(None, "saved weights to continue training from")
    save: str = vb.parameter("", "new file for a copy of the weights; {seed} is substituted")

    def create_learner(self, run: vb.Run, policy: Policy | None) -> Learner:
        """Return a learner with the weights of `policy`, or with random weights if it is None."""
        raise NotImplementedError

    def check(self) -> None:
        for key in ("training", "continue_from", "save"):
            if self.policy and self.settings[key]:
                raise vb.InputError(
                    f"{self.name}: policy={self.policy} samples without training, so "
                    f"{key}={self.settings[key]} cannot apply. To train it further, use "
                    f"continue_from={self.policy} in place of policy."
                )

    def check_problem(self, problem: vb.Problem) -> None:
        self._read_initial_policy()
        if self.save:
            _require_creatable(Path(self.save))

    def search(self, run: vb.Run) -> None:
        initial_policy = self._read_initial_policy()
        learner = self.create_learner(run, initial_policy)
        if initial_policy:
            run.declare_pretraining(initial_policy.evaluations, initial_policy.seconds)
        with _use_one_torch_thread():
            if self.policy:
                run.begin_sampling()
            else:
                self._train_and_save(run, learner, initial_policy)
            learner.sample_policy()

    def _read_initial_policy(self) -> Policy | None:
        path = self.policy or self.continue_from
        return read_policy(path) if path else None

    def _train_and_save(self, run: vb.Run, learner: Learner, initial_policy: Policy | None) -> None:
        paths = [run.output_directory / POLICY_FILE_NAME]
        if self.save:
            paths.append(Path(self.save.replace("{seed}", str(run.seed))))
            _require_creatable(paths[-1])
        try:
            learner.train_policy(self.training or sys.maxsize)
        except vb.RunOver:
            _save_weights(run, learner, initial_policy, paths)
            raise
        run.begin_sampling()
        _save_weights(run, learner, initial_policy, paths)


def _save_weights(
    run: vb.Run, learner: Learner, initial_policy: Policy | None, paths: list[Path]
) -> None:
    evaluations = run.evaluations()
    seconds = run.seconds()
    if initial_policy:
        evaluations += initial_policy.evaluations
        seconds += initial_policy.seconds
    for path in paths:
        write_policy(path, Policy(learner.get_arrays(), evaluations, seconds))


def _require_creatable(path: Path) -> None:
    """Raise `InputError` unless a new file can be created at `path`, with any missing parents."""
    try:
        path.lstat()
    except FileNotFoundError:
        pass
    except OSError as error:
        raise vb.InputError(f"save={path} cannot be written: {error.strerror}.") from None
    else:
        raise vb.InputError(
            f"save={path} exists already. Choose a new name, with {{seed}} for several seeds."
        )
    directory = next(parent for parent in path.absolute().parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        raise vb.InputError(f"save={path} cannot be written: {error.strerror}.") from None


@contextmanager
def _use_one_torch_thread() -> Iterator[None]:
    """Limit torch to one thread, which is fastest for small networks and sums reproducibly."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
