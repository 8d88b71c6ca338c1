"""Tabu search, as an example of a compiled searcher that reasons about moves."""

import numpy as np

import vacuabench as vb


@vb.kernel
def run_tabu_search(run, walkers, tabu_until, tenure, steps_per_restart):
    while True:
        walkers.reset(0)
        tabu_until[:] = 0
        for step in range(steps_per_restart):
            best_move = walkers.propose(0)  # The fallback if every allowed move is tabu.
            best_value = -np.inf
            for move in range(walkers.moves):
                if tabu_until[move] <= step and walkers.allowed(0, move):
                    value = walkers.peek(0, move)
                    if value > best_value:
                        best_move = move
                        best_value = value
            walkers.commit(0, best_move)
            tabu_until[walkers.inverse(best_move)] = step + 1 + tenure


class Tabu(vb.Searcher):
    """Take the best move that does not undo a recent one."""

    tenure: int = vb.parameter(10, "steps for which a move may not be undone", ge=0)
    steps: int = vb.parameter(200, "steps between restarts", ge=1)

    def search(self, run):
        walkers = run.walkers()
        tabu_until = np.zeros(walkers.moves, np.int64)
        run_tabu_search(run, walkers, tabu_until, self.tenure, self.steps)
