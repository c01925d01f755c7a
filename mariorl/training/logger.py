"""What a run writes down as it trains: its CSV logs, TensorBoard events and tapes."""

import math
import time
from statistics import fmean

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from mariorl.evaluation import playing
from mariorl.learn.learner import Learner
from mariorl.runs.checkpoints import TrainState
from mariorl.runs.folder import Run
from mariorl.runs.tables import EPISODES, EVALUATIONS, METRICS, Row, Table
from mariorl.training.evaluator import Verdict

_EVENTS = "tensorboard/events.out.tfevents"
_RECENT = {"clear_rate": "is_success", "mean_progress": "progress"}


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
        self._events = run.file(f"{_EVENTS}.{time.time_ns()}")
        self._events.parent.mkdir(exist_ok=True)
        for old in self._events.parent.glob("events.out.tfevents.*"):
            old.unlink()
        self._write_events([Event(wall_time=time.time(), file_version="brain.Event:2")])
        self._write_events([_event(t, row) for t in (METRICS, EVALUATIONS) for row in kept[t]])

    def _write_events(self, events: list[Event]) -> None:
        with self._events.open("ab") as file:
            writer = RecordWriter(file)
            for event in events:
                writer.write(event.SerializeToString())

    def _add(self, table: Table, row: Row) -> None:
        table.append(self._run, [row])
        self._write_events([_event(table, row)])

    def update(self, state: TrainState, learner: Learner) -> Row:
        """Log an update; returns its row."""
        logged = learner.ppo.logger.name_to_value
        row = {key.removeprefix("train/"): value for key, value in logged.items()}
        row |= {"step": state.step, "seconds": state.seconds, "entropy": -row["entropy_loss"]}
        if recent := learner.recent:
            row |= {column: fmean(info[key] for info in recent) for column, key in _RECENT.items()}
            row["mean_reward"] = fmean(info["episode"]["r"] for info in recent)
        self._add(METRICS, row)
        return row

    def verdict(self, state: TrainState, verdict: Verdict) -> Row:
        """Log an evaluation, with the tape of each stage's best episode; returns its row."""
        for purpose, episodes in verdict.rounds.items():
            when = {"step": state.step, "seconds": state.seconds, "purpose": purpose}
            rows = (
                {**vars(p.result), **when, "stage": p.result.start.stage, "episode": p.number,
                 "frames": len(p.result.tape.buttons)}
                for p in episodes
            )  # fmt: skip
            EPISODES.append(self._run, rows)
        # One row a step: a confirmation is the better estimate, and takes the place of the first.
        score = playing.score(episodes)
        self._add(EVALUATIONS, row := score.summary() | when)
        for stage, own in score.by_stage().items():
            best = max(
                own.results, key=lambda r: (r.cleared, -r.steps if r.cleared else r.progress)
            )
            best.tape.save(self._run.tape(state.step, stage))
        return row


def _event(table: Table, row: Row) -> Event:
    group = "train" if table is METRICS else "eval"
    values = [
        Summary.Value(tag=f"{group}/{column}", simple_value=row[column])
        for column in table.columns[1:]
        if not isinstance(row.get(column, ""), str) and not math.isnan(row[column])
    ]
    return Event(wall_time=time.time(), step=row["step"], summary=Summary(value=values))
