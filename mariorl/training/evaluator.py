"""Evaluation during training: when it is due, which weights are best, and whether to stop."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice

from stable_baselines3.common.callbacks import EvalCallback

from mariorl.config.game import Protocol
from mariorl.config.seeds import Stream
from mariorl.config.settings import Settings
from mariorl.envs.episodes import Result, Start
from mariorl.evaluation import runner
from mariorl.evaluation.players import MOST_GAMES, PolicyPlayer
from mariorl.evaluation.scores import Score, by_level
from mariorl.game.level import Level
from mariorl.levels import built
from mariorl.networks import policy as policies
from mariorl.networks.policy import Policy
from mariorl.runs.checkpoints import Checkpoint, TrainState
from mariorl.training import selection, stopping
from mariorl.training.budget import Budget

# The next evaluation waits for so many training steps for each step of the last one's first round:
# fewer if that was near the target, and more for a student, most of all while it hardly learns,
# since its teacher's steps are far cheaper than its own. It also waits for the run to grow.
_SPACING, _SPACING_WHEN_NEAR, _NEAR = 12, 4, 0.35
_SPACING_OF_A_STUDENT, _SPACING_WHEN_IDLE = 24, 72
_GROWTH = 0.1
_NESPY_STEP = 100  # a training step there takes longer than this many on the fast engine
_NEARLY = 0.15  # no stage may be further below the target, for a test of it to be worth its cost
# The fewest and the most rounds of `eval_episodes` that a challenger plays against the holder.
_ROUNDS, _FINAL_ROUNDS = (1, 4), (4, 20)
# Within those bounds: the share of the run's steps so far that each kind of play may add.
_DUEL_SHARE, _FINAL_SHARE, _TARGET_SHARE = 0.03, 0.1, 0.1
_GREEDY_EPISODES, _FEWEST_GREEDY = 60, 10  # in all, and of each stage
_STALLING = 0.1  # the share of the failures that the target allows which may be stalls
_VALIDATION = range(500_000, 500_400)  # generated levels that neither training nor `eval` plays


@dataclass
class Verdict:
    """What one set of weights played, and what came of it."""

    episodes: list[Result] = field(default_factory=list)
    """The first round, which is played whatever happens, and so is an unbiased sample."""
    round_seconds: float = 0.0
    confirming: list[Result] = field(default_factory=list)
    """The episodes of the test of the target, if there was one."""
    steps: int = 0
    """Of all that was played."""
    tried_target: bool = False
    passed_target: bool = False
    stalls: bool = False
    """Whether it cleared often enough, and failed the test only by standing stuck."""
    is_best: bool = False
    is_whole: bool = True
    """False if it was cut short. Short episodes end first, so those that did prove nothing."""


class _CutShortError(Exception):
    """A signal came or the time ran out."""


class ClearRateCallback(EvalCallback):
    """Keeps the weights with the best clear rate, and tests the target.

    It plays the standard protocol on the fast engine. It counts steps and not seconds, and has its
    own randomness, so it never changes what is learned.
    """

    def __init__(
        self, agent: Policy, best: Checkpoint | None, settings: Settings, budget: Budget
    ) -> None:
        # The target applies to each of these: to every stage, or to the supply as a whole.
        self._tests: dict[str, Sequence[Level]] = {level.name: [level] for level in settings.levels}
        if settings.is_endless:
            self._tests = {settings.stage: [built.generated(number) for number in _VALIDATION]}
        levels = [level for test in self._tests.values() for level in test]
        self._runner = runner.Runner(Protocol().settings(settings, levels), MOST_GAMES)
        super().__init__(
            self._runner.env, n_eval_episodes=settings.eval_episodes,
            eval_freq=settings.eval_every or 0, deterministic=False, verbose=0,
        )  # fmt: skip
        self._agent, self._settings, self._budget = agent, settings, budget
        self._holder, self._last_clear_rate = policies.clone(agent), 0.0
        self._has_holder = best is not None
        self._holder_rate = math.inf  # in its own first round, if this process played that
        if best:
            best.restore("policy", policies.weights(self._holder))

    def is_due(self, state: TrainState, is_idle: bool = False) -> bool:
        """Whether it is time to evaluate. `is_idle` is the learner's."""
        if self.eval_freq:
            return state.step // self.eval_freq > state.evaluated_step // self.eval_freq
        worth = _NESPY_STEP if self._settings.engine == "nespy" else 1
        target, since = self._settings.target, state.step - state.evaluated_step
        is_near = target is not None and self._last_clear_rate >= target - _NEAR
        usual = _SPACING_OF_A_STUDENT if self._settings.teacher else _SPACING
        spacing = _SPACING_WHEN_NEAR if is_near else _SPACING_WHEN_IDLE if is_idle else usual
        return worth * since > spacing * state.last_evaluating and since > _GROWTH * state.step

    def evaluate(self, state: TrainState, final: bool = False) -> Verdict:
        """Evaluate the agent, and let it challenge the target and the best weights."""
        self._step, self._is_final, self._next_episode = state.step, final, 0
        self._verdict = verdict = Verdict()
        target, began = self._settings.target or 0, time.monotonic()
        try:
            # The last weights always get a round against the holder: its time was set aside.
            starts = self._fresh(self.n_eval_episodes)
            verdict.episodes = self._play(self._agent, starts, is_reserved=self._has_holder)
            verdict.round_seconds = time.monotonic() - began
            self._last_clear_rate = Score.of(verdict.episodes).rate
            verdict.passed_target = passed = target > 0 and self._passes(target, state.target_tries)
            is_claim = passed and state.confirmed < target  # which is about these weights
            verdict.is_best = is_claim or self._beats_holder(final or passed)
        except _CutShortError:
            # If there was no holder, a finished run still needs an agent.
            verdict.is_best = verdict.is_whole = self._may_conclude()
        if verdict.is_best:
            self._holder.load_state_dict(self._agent.state_dict())
            self._has_holder, self._holder_rate = True, self._last_clear_rate
        return verdict

    def _may_conclude(self) -> bool:
        """Whether play that was cut short still needs a verdict, because no evaluation follows."""
        return self._is_final and not self._budget.signalled

    def _passes(self, target: float, earlier_tries: int) -> bool:
        """Test the target on fresh seeds, if the first round gives it a fair chance."""
        first, each = self._verdict.episodes, self.n_eval_episodes
        lowest = min(self._clears(first).values()) / each
        if Score.of(first).rate < target or lowest < target - _NEARLY:
            return False

        def play(counts: Mapping[str, int]) -> dict[str, int]:
            played = self._play(self._agent, self._fresh(counts, Stream.CONFIRMING))
            self._verdict.confirming += played
            return self._clears(played)

        self._verdict.tried_target = True
        affordable = self._affordable_rounds(_TARGET_SHARE) * self.n_eval_episodes
        try:
            is_met = stopping.reaches_target(
                play, [*self._tests], target, earlier_tries, affordable
            )
            must_not_stall = self._settings.stubborn_games and not self._settings.is_endless
            return is_met and not (must_not_stall and self._stalls(target))
        except _CutShortError:
            if not self._may_conclude():
                raise
            return False

    def _stalls(self, target: float) -> bool:
        """Whether it stands stuck too often, in the test just passed or when it plays greedily."""
        each = max(_GREEDY_EPISODES // len(self._settings.levels), _FEWEST_GREEDY)
        greedy = self._play(self._agent, self._fresh(each, Stream.CONFIRMING), is_greedy=True)
        self._verdict.stalls = any(
            Score.of(played).outcomes.get("stall", 0) > _STALLING * (1 - target) * len(played)
            for played in (self._verdict.confirming, greedy)
        )
        return self._verdict.stalls

    def _clears(self, results: list[Result]) -> dict[str, int]:
        if self._settings.is_endless:
            return {self._settings.stage: Score.of(results).clears}
        return {level.name: Score.of(own).clears for level, own in by_level(results).items()}

    def _beats_holder(self, final: bool) -> bool:
        pairs = zip(self._agent.parameters(), self._holder.parameters(), strict=True)
        if not self._has_holder or all(new.equal(old) for new, old in pairs):
            return True
        is_young = not (final or self._affordable_rounds(_DUEL_SHARE) // 2)
        if is_young and self._last_clear_rate >= self._holder_rate:
            return True
        waiting = [self._verdict.episodes]

        def play(count: int) -> list[tuple[Result, Result]]:
            is_first = bool(waiting)
            try:
                new = waiting.pop() if is_first else self._play(self._agent, self._fresh(count))
                old = self._play(self._holder, [each.start for each in new], is_reserved=is_first)
            except _CutShortError:
                if not self._may_conclude():
                    raise
                return []
            return list(zip(new, old, strict=True))

        least, most = _FINAL_ROUNDS if final else _ROUNDS
        share = _FINAL_SHARE if final else _DUEL_SHARE
        rounds = min(max(self._affordable_rounds(share) // 2, least), most)  # both sides play
        return selection.challenger_wins(
            play, self.n_eval_episodes, rounds * self.n_eval_episodes, final
        )

    def _affordable_rounds(self, share: float) -> int:
        """How many rounds of `eval_episodes` make up a share of the run's steps so far."""
        return int(share * self._step / sum(each.steps for each in self._verdict.episodes))

    def _fresh(
        self, counts: int | Mapping[str, int], stream: Stream = Stream.SELECTING
    ) -> list[Start]:
        """Episodes of each test that nothing in this run has played."""
        counts = dict.fromkeys(self._tests, counts) if isinstance(counts, int) else counts
        first, keys = self._next_episode, (self._settings.seed, stream, self._step)
        self._next_episode += max(counts.values())
        starts = []
        for name, count in counts.items():
            for number, level in islice(enumerate(cycle(self._tests[name])), first, first + count):
                starts += runner.starts([level], range(number, number + 1), *keys)
        return starts

    def _play(
        self,
        policy: Policy,
        starts: list[Start],
        is_reserved: bool = False,
        is_greedy: bool = False,
    ) -> list[Result]:
        """Play episodes for as long as the budget allows, or if `is_reserved` until a signal."""
        allows = self._budget.may_evaluate if self._is_final else self._budget.may_train
        if self._is_final and is_reserved:
            allows = self._may_conclude
        played = list(
            self._runner.play(
                PolicyPlayer(policy), starts, is_greedy, keep_going=lambda _: allows()
            )
        )
        if len(played) < len(starts):
            raise _CutShortError
        self._verdict.steps += sum(each.steps for each in played)
        return played
