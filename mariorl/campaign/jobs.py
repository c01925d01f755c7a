"""One run of a campaign, as a Dask worker trains it. Its files travel through the scheduler."""

import json
import pickle
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mariorl import files, machine
from mariorl.config.seeds import Stream
from mariorl.errors import InputError, RunError
from mariorl.runs import tables
from mariorl.runs.folder import RESULT, Run
from mariorl.runs.tables import Row
from mariorl.training import planning
from mariorl.training.events import Watcher

_SECONDS_PER_REPORT = 1.0
_ONE_AT_A_TIME = threading.Lock()  # torch's random state belongs to the whole process
# The logs may be ahead of the weights. The settings may not: beside a checkpoint that says that the
# run has finished, a larger budget would pass for spent.
_WRITTEN_LAST = ("best.safetensors", "latest.safetensors", "config.toml", "run.json", RESULT)
_ARRIVING = ".arriving"

type RunFiles = dict[str, bytes]


def device(values: Mapping[str, Any]) -> str:
    """Where a job trains. `auto` is the CPU, since every worker would open the same GPU."""
    name = str(values.get("device", "auto")).strip().lower()
    return "cpu" if name == "auto" else name


def is_half_delivered(run: Run) -> bool:
    """Whether the folder holds only a part of a job's first files, which the next ones replace."""
    return run.file(_ARRIVING).exists() and not run.exists


def _names(run: Run) -> set[str]:
    found = (file for file in run.path.rglob("*") if file.is_file() and file.name[0] != ".")
    return {file.relative_to(run.path).as_posix() for file in found}


def read_files(run: Run) -> RunFiles:
    """The contents of a run's files, by their names within it. Before it exists, it has none."""
    return {name: run.file(name).read_bytes() for name in _names(run)} if run.exists else {}


def write_files(contents: RunFiles, run: Run) -> None:
    """Update a run's files, in an order that leaves it able to resume wherever it is cut off.

    A folder becomes a run with `run.json`, after the weights. Until then it is marked as arriving.
    """
    starts_over = is_half_delivered(run)
    if not run.exists:
        run.path.mkdir(parents=True, exist_ok=True)
        run.file(_ARRIVING).touch()
    run.file(RESULT).unlink(missing_ok=True)
    for name in _names(run) - contents.keys():
        if starts_over or name.startswith("tensorboard/events.out.tfevents."):
            run.file(name).unlink()
    last = [name for name in _WRITTEN_LAST if name in contents]
    for name in (*sorted(contents.keys() - last), *last):
        path, new = run.file(name), contents[name]
        old = path.read_bytes() if path.exists() else None
        if new == old:
            continue
        if name.startswith("tensorboard/") and old is not None and new.startswith(old):
            # TensorBoard keeps an event file open, and would never see a replacement.
            with files.naming_errors(path), path.open("ab") as file:
                file.write(new[len(old) :])
        elif name.endswith(".csv"):
            tables.write(run, name, new)
        else:
            files.write(path, new)
    run.file(_ARRIVING).unlink(missing_ok=True)


@dataclass(frozen=True)
class Channel:
    """A job's entries in the scheduler's metadata: its `progress`, its newest `files` and `stop`.

    The client follows the job by them, and a retry on another worker resumes from them.
    """

    campaign: str
    job: str

    def put(self, client: Any, topic: str, value: Any) -> None:
        """Replace an entry."""
        client.set_metadata([self.campaign, topic, self.job], value)

    def get(self, client: Any, topic: str) -> Any:
        """An entry, or None."""
        return client.get_metadata([self.campaign, topic, self.job], None)


class _Reporter(Watcher):
    """Sends progress, and the run's files after each new checkpoint."""

    def __init__(self, client: Any, channel: Channel, run: Run) -> None:
        self._client, self._channel, self._run = client, channel, run
        self._progress: dict[str, Any] = {"step": 0, "saved": self._saved_at()}
        self._due = 0.0

    def _saved_at(self) -> int:
        latest = self._run.checkpoint("latest")
        return latest.stat().st_mtime_ns if latest.exists() else 0

    def _send(self, **progress: Any) -> None:
        if not self._client.get_metadata([self._channel.campaign, "running"], False):
            raise RunError("the campaign was stopped")
        if self._channel.get(self._client, "stop"):
            raise RunError("the job was stopped")
        if (saved := self._saved_at()) != self._progress["saved"]:
            self._channel.put(self._client, "files", read_files(self._run))
            self._progress["saved"] = saved
        self._progress |= progress
        self._channel.put(self._client, "progress", self._progress)
        self._due = time.monotonic() + _SECONDS_PER_REPORT

    def phase(self, doing: str) -> None:
        self._send(state="training" if self._progress["step"] else "starting")

    def update(self, row: Row, spent: float) -> None:
        if time.monotonic() >= self._due:
            progress = {
                key: row.get(key) for key in ("step", "seconds", "clear_rate", "mean_covered")
            }
            self._send(state="training", spent=spent, **progress)


def train(
    channel: Channel,
    values: dict[str, Any],
    client_path: str,
    threads: int,
    is_trial: bool,
    code: bytes,
    init: str | None = None,
) -> tuple[RunFiles, dict[str, Any]]:
    """Train and measure a run, from its channel's newest files; returns its files and result.

    `client_path` is the run's folder on the client, which is the one that errors name. `code` is
    the pickled `Custom` from that client, so that each job has a fresh copy of any state in it.
    """
    from distributed import get_client, get_worker

    client = get_client()
    # Dask deletes what a killed worker left in its directory when the next worker starts.
    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory(dir=get_worker().local_directory) as scratch:
        started = time.monotonic()
        machine.limit_threads(threads)  # the number of games follows it
        from mariorl.evaluation import measuring
        from mariorl.training import loop

        run = Run(Path(scratch, channel.job))
        write_files(channel.get(client, "files") or {}, run)
        run.file(RESULT).unlink(missing_ok=True)
        try:
            init = None if run.exists else init
            plan = planning.plan(values, run.path, run.exists, init, custom=pickle.loads(code))
            reporter = _Reporter(client, channel, run)
            done = loop.train(plan, reporter, started, threads)
            reporter.phase("Measuring")  # this sends the last checkpoint
            episodes = 1 if plan.settings.is_endless else measuring.PUBLISHED_EPISODES
            stream = Stream.TUNING if is_trial else Stream.PUBLISHED
            result = measuring.result_of(run, episodes, stream, plan.custom)
        except (InputError, RunError) as error:
            raise type(error)(str(error).replace(str(run.path), client_path)) from None
        result |= {"trained_steps": done.step, "minutes": done.seconds / 60}
        if not is_trial:
            files.write(run.file(RESULT), json.dumps(result, indent=2) + "\n")
        return read_files(run), result | {"ending": done.ending}
