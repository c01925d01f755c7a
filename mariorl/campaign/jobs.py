"""One run of a campaign, as a Dask worker trains it. Its files travel through the scheduler."""

import json
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mariorl import files
from mariorl.errors import RunError
from mariorl.runs.folder import RESULT, Run
from mariorl.runs.tables import Row
from mariorl.training import planning
from mariorl.training.events import Watcher

_SECONDS_PER_REPORT = 1.0
_ONE_AT_A_TIME = threading.Lock()  # torch's random state belongs to the whole process

type Parcel = dict[str, bytes]


def pack(run: Run) -> Parcel:
    """A run's files by name."""
    found = (file for file in run.path.rglob("*") if file.is_file() and file.name[0] != ".")
    names = (file.relative_to(run.path).as_posix() for file in found)
    return {name: run.file(name).read_bytes() for name in names}


def unpack(parcel: Parcel, run: Run) -> None:
    """Write a parcel in an order that leaves a run that resumes, wherever it is cut off."""
    last = ["run.json", "best.safetensors", "latest.safetensors", RESULT]
    for stale in (run.file(RESULT), *run.file("tensorboard").glob("events.out.tfevents.*")):
        stale.unlink(missing_ok=True)
    for name in sorted(parcel, key=lambda name: last.index(name) if name in last else -1):
        files.write(run.file(name), parcel[name])


@dataclass(frozen=True)
class Mailbox:
    """Where a job leaves its news on the scheduler, for the client and for a retry."""

    campaign: str
    job: str

    def put(self, client: Any, topic: str, value: Any) -> None:
        """Replace what is under a topic."""
        client.set_metadata([self.campaign, topic, self.job], value)

    def get(self, client: Any, topic: str) -> Any:
        """What is under a topic, or None."""
        return client.get_metadata([self.campaign, topic, self.job], None)


class _Reporter(Watcher):
    """Sends progress, and the whole run after each checkpoint."""

    def __init__(self, client: Any, mailbox: Mailbox, run: Run) -> None:
        self._client, self._mailbox, self._run = client, mailbox, run
        self._news: dict[str, Any] = {"step": 0, "saved": 0}
        self._due = 0.0

    def _send(self, **news: Any) -> None:
        if not self._client.get_metadata([self._mailbox.campaign, "wanted"], False):
            raise RunError("the campaign was stopped")
        latest = self._run.checkpoint("latest")
        if latest.exists() and (saved := latest.stat().st_mtime_ns) != self._news["saved"]:
            self._mailbox.put(self._client, "parcel", pack(self._run))
            self._news["saved"] = saved
        self._news |= news
        self._mailbox.put(self._client, "news", self._news)
        self._due = time.monotonic() + _SECONDS_PER_REPORT

    def phase(self, doing: str) -> None:
        self._send(state="starting")

    def update(self, row: Row, spent: float) -> None:
        if time.monotonic() >= self._due:
            news = {key: row.get(key) for key in ("step", "seconds", "clear_rate")}
            self._send(state="training", **news)


def train(mailbox: Mailbox, values: dict[str, Any], parcel: Parcel, threads: int) -> Parcel:
    """Train and measure one run, from the newest files that there are; returns all of its files."""
    from distributed import get_client

    client = get_client()
    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory(prefix="mariorl-") as scratch:
        started = time.monotonic()
        from mariorl.evaluation import agents
        from mariorl.training import loop

        run = Run(Path(scratch, mailbox.job))
        unpack(mailbox.get(client, "parcel") or parcel, run)
        run.file(RESULT).unlink(missing_ok=True)
        plan = planning.plan(values, run.path, resume=run.exists)
        done = loop.train(plan, _Reporter(client, mailbox, run), started, threads)
        result = agents.measure(run) | {"trained_steps": done.step, "minutes": done.seconds / 60}
        files.write(run.file(RESULT), json.dumps(result, indent=2) + "\n")
        return pack(run)
