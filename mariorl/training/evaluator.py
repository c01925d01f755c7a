"""Evaluation during training: when it is due, which weights are best, and whether to stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from stable_baselines3.common.callbacks import EvalCallback

from mariorl.config.seeds import Stream
from mariorl.config.settings import Protocol, Settings
from mariorl.evaluation import playing
from mariorl.evaluation.playing import EvalEpisode
from mariorl.evaluation.scores import Score
from mariorl.learn.learner import Learner
from mariorl.runs.checkpoints import TrainState

CONFIRMING_EPISODES = 100
# Training steps for each step that an evaluation played, before the next one is due.
_SPACING, _SPACING_WHEN_NEAR = 20, 6
_TRAINING_PER_EVALUATING = 7  # over the run; at half the cost a step, that keeps to a tenth
_NESPY_STEP = 20  # a training step there takes longer than this many on the fast engine
_NEARLY = 0.15  # training explores, so it clears less often than the agent does


@dataclass(frozen=True)
class Verdict:
    """The evaluations of one set of weights, by purpose: `select`, and perhaps `confirm`."""

    rounds: dict[str, list[EvalEpisode]]
    is_best: bool


class BestKeeper(EvalCallback):
    """Keeps the best model, by clear rate and then by progress, and confirms a reached target.

    It plays the standard protocol on the fast engine, whose episodes are those of nes-py. It
    counts steps and not seconds, and has its own randomness, so it never changes what is learned.
    """

    def __init__(
        self, learner: Learner, settings: Settings, state: TrainState,
        on_verdict: Callable[[Verdict], None], go_on: Callable[[], bool],
    ) -> None:  # fmt: skip
        game = Protocol(engine="fast").game(settings)
        super().__init__(
            playing.make_eval_env(game, CONFIRMING_EPISODES),
            n_eval_episodes=settings.eval_episodes,
            eval_freq=0, deterministic=False, verbose=0,
        )  # fmt: skip
        self._learner, self._settings, self._standing = learner, settings, state
        self._on_verdict, self.go_on = on_verdict, go_on
        # Every game is idle, so this only compiles the engine, while Ctrl-C can still cut in.
        self.eval_env.reset()
        self.eval_env.step(np.zeros(self.eval_env.num_envs, int))

    def _init_callback(self) -> None:
        """The base class would warn that the two engines differ."""

    def _on_rollout_start(self) -> None:
        if self._is_due():
            # A confirmation is long, so one lucky evaluation is not enough to call for it.
            self.evaluate(confirm=self._is_near_target() or self._settings.eval_every is not None)

    def _is_due(self) -> bool:
        state = self._standing
        since = state.step - state.evaluated_step
        if every := self._settings.eval_every:
            return state.step // every > state.evaluated_step // every
        spacing = _SPACING_WHEN_NEAR if self._is_near_target() else _SPACING
        worth = _NESPY_STEP if self._settings.engine == "nespy" else 1
        is_affordable = worth * state.step > _TRAINING_PER_EVALUATING * state.evaluating
        return is_affordable and worth * since > spacing * state.last_evaluating

    def _is_near_target(self) -> bool:
        target = self._settings.target
        return target is not None and self._learner.mastery >= target - _NEARLY

    def _play(self, episodes: int, stream: Stream) -> list[EvalEpisode]:
        stages, seed = self._settings.stages, self._settings.seed
        starts = list(playing.starts(stages, range(episodes), seed, stream, self._standing.step))
        played = list(playing.play(self._learner.policy, self.eval_env, starts, go_on=self.go_on))
        return playing.in_order(played) if len(played) == len(starts) else []

    def evaluate(self, confirm: bool) -> None:
        """Evaluate the present weights. An evaluation that is cut short leaves no trace."""
        state, target = self._standing, self._settings.target
        rounds = {"select": self._play(self.n_eval_episodes, Stream.SELECTING)}
        if not rounds["select"]:
            return
        score = playing.score(rounds["select"])
        if confirm and target is not None and score.clear_rate >= target:
            share = math.ceil(CONFIRMING_EPISODES / len(self._settings.stages))
            if fresh := self._play(max(share, self.n_eval_episodes), Stream.CONFIRMING):
                rounds["confirm"], score = fresh, playing.score(fresh)
                state.confirmed = max(state.confirmed, score.clear_rate)
        state.evaluated_step = state.step
        steps = [sum(played.result.steps for played in each) for each in rounds.values()]
        state.last_evaluating = steps[0]
        state.evaluating += sum(steps)
        reached = "confirm" in rounds and target is not None and score.clear_rate >= target
        is_best = reached or merit(score) >= state.best
        if is_best:
            state.best = merit(score)
        self._on_verdict(Verdict(rounds, is_best))


def merit(score: Score) -> tuple[float, float]:
    """The clear rate, then how far the failures got. Of two equals, the later has trained more."""
    failures = [result.progress for result in score.results if not result.cleared]
    return score.clear_rate, fmean(failures or [0])
