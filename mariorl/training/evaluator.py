"""Evaluation during training: when it is due, which weights are best, and whether to stop."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from stable_baselines3.common.callbacks import EvalCallback

from mariorl.config.seeds import Stream
from mariorl.config.settings import Protocol, Settings
from mariorl.envs.episodes import Result
from mariorl.evaluation import playing
from mariorl.evaluation.playing import EpisodeRunner, EvalEpisode
from mariorl.learn import policy as policies
from mariorl.learn.policy import Policy
from mariorl.runs.checkpoints import Checkpoint, TrainState
from mariorl.training import selection, stopping
from mariorl.training.budget import Budget

# The next evaluation waits for so many training steps for each step of the last one's first round:
# fewer if that was near the target. It also waits for the run to grow by a share.
_SPACING, _SPACING_WHEN_NEAR, _NEAR = 12, 4, 0.35
_GROWTH = 0.1
_NESPY_STEP = 100  # a training step there takes longer than this many on the fast engine
_NEARLY = 0.15  # no stage may be further below the target, for a test of it to be worth its cost
# The fewest and the most rounds of `eval_episodes` that a challenger plays against the holder.
_ROUNDS, _FINAL_ROUNDS = (1, 4), (4, 20)
# Within those bounds: the share of the run's steps so far that each kind of play may add.
_DUEL_SHARE, _FINAL_SHARE, _TARGET_SHARE = 0.03, 0.1, 0.1


@dataclass
class Evaluation:
    """What one set of weights played, and what came of it."""

    episodes: list[EvalEpisode]
    """The first round, which is played whatever happens, and so is an unbiased sample."""
    is_best: bool = False
    confirming: list[EvalEpisode] = field(default_factory=list)
    """The episodes of the test of the target, if there was one."""


class _CutShortError(Exception):
    """A signal came or the time ran out. Short episodes end first, so the rest prove nothing."""


class ClearRateCallback(EvalCallback):
    """Keeps the weights with the best clear rate, and stops training at the target.

    It plays the standard protocol on the fast engine. It counts steps and not seconds, and has its
    own randomness, so it never changes what is learned.
    """

    def __init__(
        self, agent: Policy, best: Checkpoint | None, settings: Settings, state: TrainState,
        budget: Budget, on_evaluation: Callable[[Evaluation], None],
    ) -> None:  # fmt: skip
        self._runner = EpisodeRunner(Protocol(engine="fast").game(settings))
        super().__init__(
            self._runner.env, n_eval_episodes=settings.eval_episodes,
            eval_freq=settings.eval_every or 0, deterministic=False, verbose=0,
        )  # fmt: skip
        self._agent, self._settings, self._state = agent, settings, state
        self._budget, self._on_evaluation = budget, on_evaluation
        self._holder = policies.clone(agent)
        self._holder_step = best.state.step if best else None
        if best:
            best.restore("policy", self._holder)
        self._is_final = False
        self._next_episode, self._last_clear_rate = 0, 0.0

    def _init_callback(self) -> None:
        """The base class would warn that the training engine may be another."""

    def _on_step(self) -> bool:
        if self._is_due():
            self.evaluate()
        return not self._budget.reached_target

    def _is_due(self) -> bool:
        state = self._state
        if self.eval_freq:
            return state.step // self.eval_freq > state.evaluated_step // self.eval_freq
        worth = _NESPY_STEP if self._settings.engine == "nespy" else 1
        target, since = self._settings.target, state.step - state.evaluated_step
        is_near = target is not None and self._last_clear_rate >= target - _NEAR
        spacing = _SPACING_WHEN_NEAR if is_near else _SPACING
        return worth * since > spacing * state.last_evaluating and since > _GROWTH * state.step

    def evaluate(self, final: bool = False) -> None:
        """Evaluate the agent, and let it challenge the best weights and the target."""
        state, budget, before = self._state, self._budget, self._state.evaluating
        self._next_episode, self._is_final, began = 0, final, time.monotonic()
        evaluation = Evaluation([])
        try:
            # The last weights always get a round against the holder: its time was set aside.
            starts = self._fresh(self.n_eval_episodes)
            has_holder = self._holder_step is not None
            evaluation.episodes = self._play(self._agent, starts, is_reserved=has_holder)
            budget.reserve_for(time.monotonic() - began)
            state.last_evaluating = state.evaluating - before
            self._last_clear_rate = playing.score(evaluation.episodes).clear_rate
            self._decide(evaluation)
        except _CutShortError:
            if not self._may_conclude():
                return
            evaluation.is_best = True  # there was no holder, and a finished run needs an agent
        state.evaluated_step = state.step
        if evaluation.is_best:
            self._holder.load_state_dict(self._agent.state_dict())
            self._holder_step = state.step
        self._on_evaluation(evaluation)

    def _may_conclude(self) -> bool:
        """Whether play that was cut short still needs a verdict, because no evaluation follows."""
        return self._is_final and not self._budget.signalled

    def _decide(self, evaluation: Evaluation) -> None:
        state, target = self._state, self._settings.target
        passed = target is not None and self._passes(evaluation, target)
        if passed and state.confirmed < (target or 0):
            evaluation.is_best = True  # the claim is about these weights
        else:
            evaluation.is_best = self._beats_holder(evaluation.episodes, self._is_final or passed)
        if evaluation.is_best:
            state.confirmed = target if passed and target else 0.0
        self._budget.reached_target = passed

    def _passes(self, evaluation: Evaluation, target: float) -> bool:
        """Test the target on fresh seeds, if the first round gives it a fair chance."""
        stages = playing.score(evaluation.episodes).by_stage().values()
        mean = sum(stage.clear_rate for stage in stages) / len(stages)
        if mean < target or min(stage.clear_rate for stage in stages) < target - _NEARLY:
            return False

        def play(counts: Mapping[str, int]) -> dict[str, int]:
            played = self._play(self._agent, self._fresh(counts, Stream.CONFIRMING))
            evaluation.confirming += played
            return {name: each.clears for name, each in playing.score(played).by_stage().items()}

        self._state.target_tries += 1
        earlier = self._state.target_tries - 1
        affordable = self._affordable_rounds(_TARGET_SHARE) * self.n_eval_episodes
        try:
            return stopping.reaches_target(play, self._settings.stages, target, earlier, affordable)
        except _CutShortError:
            if not self._may_conclude():
                raise
            return False

    def _beats_holder(self, first_round: list[EvalEpisode], final: bool) -> bool:
        if self._holder_step in (None, self._state.step):
            return True
        waiting = [first_round]

        def play(count: int) -> list[tuple[Result, Result]]:
            is_first = bool(waiting)
            try:
                new = waiting.pop() if is_first else self._play(self._agent, self._fresh(count))
                same = [(each.number, each.result.start) for each in new]
                old = self._play(self._holder, same, is_reserved=is_first)
            except _CutShortError:
                if not self._may_conclude():
                    raise
                return []
            return [(a.result, b.result) for a, b in zip(new, old, strict=True)]

        least, most = _FINAL_ROUNDS if final else _ROUNDS
        share = _FINAL_SHARE if final else _DUEL_SHARE
        rounds = min(max(self._affordable_rounds(share) // 2, least), most)  # both sides play
        return selection.challenger_wins(
            play, self.n_eval_episodes, rounds * self.n_eval_episodes, final
        )

    def _affordable_rounds(self, share: float) -> int:
        """How many rounds of `eval_episodes` make up a share of the run's steps so far."""
        return int(share * self._state.step / max(self._state.last_evaluating, 1))

    def _fresh(
        self, counts: int | Mapping[str, int], stream: Stream = Stream.SELECTING
    ) -> list[playing.Numbered]:
        """Episodes of each stage that nothing in this run has played."""
        counts = dict.fromkeys(self._settings.stages, counts) if isinstance(counts, int) else counts
        first, keys = self._next_episode, (self._settings.seed, stream, self._state.step)
        self._next_episode += max(counts.values())
        return [
            numbered
            for stage, count in counts.items()
            for numbered in playing.starts([stage], range(first, first + count), *keys)
        ]

    def _play(
        self, player: Policy, starts: list[playing.Numbered], is_reserved: bool = False
    ) -> list[EvalEpisode]:
        """Play episodes for as long as the budget allows, or if `is_reserved` until a signal."""
        budget = self._budget
        keep_going = budget.may_evaluate if self._is_final else budget.may_train
        if self._is_final and is_reserved:
            keep_going = self._may_conclude
        played = list(self._runner.play(player, starts, keep_going=keep_going))
        if len(played) < len(starts):
            raise _CutShortError
        self._state.evaluating += sum(each.result.steps for each in played)
        return playing.in_order(played)
