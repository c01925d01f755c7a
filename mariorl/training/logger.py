"""What a run writes down as it trains: its CSV logs, TensorBoard events and tapes."""

from itertools import islice
from typing import Any

from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from torch.utils.tensorboard import SummaryWriter

from mariorl.evaluation import scores
from mariorl.runs.checkpoints import TrainState
from mariorl.runs.folder import Run
from mariorl.runs.tables import EPISODES, EVALUATIONS, METRICS, Row, Table
from mariorl.training.evaluator import Verdict

_MOST_TAPES = 48  # of an evaluation


class _Recorded(TensorBoardOutputFormat):
    """Sends what callbacks give to SB3's `logger.record` to the run's own TensorBoard events."""

    def __init__(self, writer: SummaryWriter) -> None:
        self.writer, self._is_closed = writer, False

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0
    ) -> None:
        if not all("tensorboard" in each for each in key_excluded.values()):  # a write is slow
            super().write(key_values, key_excluded, step)


class RunLogger:
    """A run's logs. Whatever they held beyond its checkpoint is dropped."""

    def __init__(self, run: Run, state: TrainState) -> None:
        self._run = run
        # A step may have been saved before its evaluation was, which is then made again.
        evaluated = state.evaluated_step if state.evaluating else -1
        ends = {METRICS: state.step, EVALUATIONS: evaluated, EPISODES: evaluated}
        kept = {t: [row for row in t.read(run) if row["step"] <= end] for t, end in ends.items()}
        for table, rows in kept.items():
            table.replace(run, rows)
        for step, file in run.milestones().items():
            if step > state.step:
                file.unlink()
        self._evaluated_step = evaluated
        self._events = SummaryWriter(
            run.file("tensorboard"), purge_step=state.step + 1, max_queue=1000, flush_secs=5
        )
        self.for_callbacks = Logger(str(run.path), [_Recorded(self._events)])

    def _add(self, table: Table, row: Row) -> None:
        table.append(self._run, [row])
        group = "train" if table is METRICS else "eval"
        for column in table.columns[1:]:
            if not isinstance(row.get(column, ""), str):
                self._events.add_scalar(f"{group}/{column}", row[column], row["step"])

    def update(self, state: TrainState, statistics: dict[str, float]) -> Row:
        """Log an iteration; returns its row, which has only what that iteration measured."""
        row = {"step": state.step, "seconds": state.seconds, **statistics}
        self._add(METRICS, row)
        return row

    def evaluation(self, state: TrainState, verdict: Verdict) -> Row | None:
        """Log an evaluation, with the tape of each stage's best episode; returns its row.

        A step has one row at most, and weights that there was no time to play have none.
        """
        if not verdict.episodes or state.step == self._evaluated_step:
            return None
        self._evaluated_step = state.step
        when = {"step": state.step, "seconds": state.seconds}
        rounds = {"select": verdict.episodes, "confirm": verdict.confirming}
        rows = (
            {**vars(each), **when, "purpose": purpose, "stage": each.start.level.name,
             "episode": each.start.number, "frames": len(each.tape.buttons)}
            for purpose, episodes in rounds.items() for each in episodes
        )  # fmt: skip
        EPISODES.append(self._run, rows)
        row = scores.figures(verdict.episodes) | when | {"purpose": "select"}
        self._add(EVALUATIONS, row)
        for level, own in islice(scores.by_level(verdict.episodes).items(), _MOST_TAPES):
            max(own, key=lambda result: result.merit).tape.save(self._run.tape(state.step, level))
        return row

    def flush(self) -> None:
        """Write out the TensorBoard events that are waiting."""
        self._events.flush()

    def close(self) -> None:
        """End the TensorBoard writer's thread."""
        self._events.close()
