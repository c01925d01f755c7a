"""A run's folder: its files, creating and finding one, and the lock that allows one writer."""

import json
import platform
import re
import secrets
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import filelock
import safetensors
from pydantic import ValidationError

from mariorl import files
from mariorl.config import sources
from mariorl.config.settings import Settings
from mariorl.errors import InputError, quoted
from mariorl.game import rom
from mariorl.game.level import Level
from mariorl.runs import migrations
from mariorl.runs.lineage import Lineage

FORMAT = 4
HOME = Path("runs")
RESULT, CAMPAIGN = "result.json", "campaign.json"
_PACKAGES = ("mariorl", "stable-baselines3", "torch", "numba", "gym-super-mario-bros", "nes-py")
_LOCK = ".lock"
_MAX_FACTS_BYTES = 20_000_000
_JOB_NAME = re.compile(r".*_seed\d+|trial\d+")
AGENT_SUFFIX = ".safetensors"
_GLANCE_SECONDS = 0.3  # `is_training` holds the lock for a moment, which must not refuse a writer

type Request = Literal[".stop", ".watched"]


@dataclass(frozen=True)
class Run:
    """A run folder. Nothing in it names a path, so it can be moved."""

    path: Path

    def file(self, name: str) -> Path:
        """A file in the folder. A link that leads out of it is refused."""
        file = self.path / name
        if not file.resolve().is_relative_to(self.path.resolve()):
            raise InputError(
                f"{file} is a link that leads out of the run: put the file itself there"
            )
        return file

    @property
    def name(self) -> str:
        """The folder's own name."""
        return self.path.resolve().name

    @property
    def exists(self) -> bool:
        """Whether a run has been started here."""
        return (self.path / "run.json").exists()

    def checkpoint(self, name: str) -> Path:
        """The file of `best`, `latest` or a numbered checkpoint, whether or not it is there."""
        name = name.strip().lower()
        if name in ("best", "latest"):
            return self.file(f"{name}.safetensors")
        if not (name.isascii() and name.isdigit() and len(name) < 20):
            raise InputError(f"unknown checkpoint {quoted(name)}: use best, latest or a kept step")
        return self.file(f"checkpoints/{int(name)}.safetensors")

    def tape(self, step: int, level: Level) -> Path:
        """The stage's best episode in the evaluation at a step."""
        return self.file(f"tapes/{step}_{level.name}.json")

    def milestones(self) -> dict[int, Path]:
        """The agent as it was each time that the run had doubled in length, by step."""
        found = (file.stem for file in self.file("milestones").glob("[0-9]*.safetensors"))
        steps = sorted(int(stem) for stem in found if stem.isdecimal())
        return {step: self.milestone(step) for step in steps}

    def milestone(self, step: int) -> Path:
        """The file of one of those."""
        return self.file(f"milestones/{step}.safetensors")

    def route(self, level: Level) -> Path:
        """The route that search found through a stage."""
        return self.file(f"routes/{level.name}.json")

    def facts(self) -> dict[str, Any]:
        """What `run.json` holds. A format that is newer than this release's is refused."""
        facts = files.read_json(self.file("run.json"), "run file", _MAX_FACTS_BYTES)
        files.check_version(facts.get("format"), FORMAT, "run", self.path)
        return facts

    def lineage(self) -> Lineage:
        """Where its weights came from. Of an older run, that is known only for a campaign's job."""
        try:
            found = Lineage.model_validate(self.facts().get("lineage", {"is_known": False}))
        except ValidationError:
            raise InputError(f"the lineage in {self.path} is damaged: use an intact copy") from None
        if is_campaign(self.path.resolve().parent) and _JOB_NAME.fullmatch(self.name):
            found = found.model_copy(update={"is_known": found.is_known or not found.ancestors})
        return found.trained(self.settings(), (), None)

    def _values(self) -> tuple[Path, dict[str, Any]]:
        return (file := self.file("config.toml")), sources.read(file, may_read=False)

    def settings(self) -> Settings:
        """The run's settings, checked as if they had been typed."""
        (file, values), written_in = self._values(), self.facts()["format"]
        try:
            return sources.checked(Settings, migrations.settings(values, written_in))
        except InputError as error:
            raise InputError(f"{file}: {error}") from None

    def result(self) -> dict[str, Any] | None:
        """The published evaluation that a campaign made of the finished run, if it has one."""
        path = self.file(RESULT)
        return files.read_json(path, "result", _MAX_FACTS_BYTES) if path.exists() else None

    def describe(self, settings: Settings, device: str, lineage: Lineage) -> None:
        """Write the settings, and then the file that makes this folder a run."""
        files.write(self.file("config.toml"), sources.to_toml(settings))
        versions = {name: version(name) for name in _PACKAGES}
        facts = {"format": FORMAT, "versions": {"python": platform.python_version(), **versions}}
        roms = sorted({level.rom for level in settings.levels})
        facts |= {"rom_sha256": ",".join(map(rom.sha256, roms)), "device": device}
        facts["lineage"] = lineage.model_dump(exclude_defaults=True)
        files.write(self.file("run.json"), json.dumps(facts, indent=2) + "\n")

    def ask(self, request: Request) -> None:
        """Ask whichever process trains the run to stop, or to save often, since someone watches."""
        self.file(request).touch()

    def was_asked(self, request: Request, seconds: float) -> bool:
        """Whether that was asked for in the last so many seconds."""
        path = self.path / request
        return path.exists() and time.time() - path.stat().st_mtime < seconds

    @contextmanager
    def writing(self, patience: float = _GLANCE_SECONDS) -> Iterator[None]:
        """Hold the run's lock. The system frees it when its holder ends, even by a kill."""
        lock = filelock.FileLock(self.file(_LOCK), timeout=patience)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"{self.path} is being trained by another process: "
                "stop that one, or use another --run"
            ) from None
        except OSError as error:
            raise InputError(
                f"cannot write to {self.path}: {error.strerror}; use another --run"
            ) from None
        try:
            yield
        finally:
            lock.release()

    @property
    def is_training(self) -> bool:
        """Whether a process holds the run's lock."""
        try:
            with self.writing(patience=0):
                return False
        except InputError:
            return True

    def check_unused(self) -> None:
        """Refuse a folder that holds a run, or anything else of the user's."""
        if self.exists:
            raise InputError(f"{self.path} already holds a run: add --resume, or use another --run")
        names = {file.name for file in self.path.glob("*")}
        # A start that was killed leaves its lock, perhaps with its settings.
        first = "config.toml", "teachers.safetensors", "latest.safetensors", "run.json"
        ours = {_LOCK, *first, *(f".partial-{name}" for name in first)}
        if self.path.is_file() or names - (ours if _LOCK in names else set()):
            raise InputError(f"{self.path} is not an empty folder: use another --run")


class AgentFile(Run):
    """An exported agent. It reads as a run that has best weights and settings, and nothing else."""

    def checkpoint(self, name: str) -> Path:
        return self.path if name.strip().lower() == "best" else super().checkpoint(name)

    @property
    def exists(self) -> bool:
        return True

    def facts(self) -> dict[str, Any]:
        try:
            with safetensors.safe_open(self.path, "numpy") as file:
                metadata = file.metadata() or {}
            facts = {"lineage": json.loads(metadata["lineage"])} if "lineage" in metadata else {}
            if "config" in metadata:
                facts["config"] = tomllib.loads(metadata["config"])
                facts["format"] = int(metadata["run_format"])
        except (ValueError, LookupError, RecursionError, safetensors.SafetensorError):
            raise InputError(f"{self.path} is damaged or cut short: use an intact copy") from None
        if "config" not in facts:
            raise InputError(
                f"{self.path} has weights but no settings: name its run's folder, "
                "or a file from `mariorl export`"
            )
        files.check_version(facts["format"], FORMAT, "agent", self.path)
        return facts

    def _values(self) -> tuple[Path, dict[str, Any]]:
        return self.path, sources.with_levels(self.facts()["config"], may_read=False)


def fresh(stage: str) -> Run:
    """A new folder under `runs`. A random suffix separates runs that start in the same second."""
    stem = stage if len(stage) < 20 else "stages"
    return Run(HOME / f"{stem}_{time.strftime('%Y%m%d-%H%M%S')}_{secrets.token_hex(2)}")


def _last_trained(path: Path) -> int:
    """When training last wrote to a run. The folder's own time changes with any file put in it."""
    written = (path / "run.json", path / "latest.safetensors")
    return max(file.stat().st_mtime_ns for file in written if file.exists())


def find(path: Path | str | None) -> Run:
    """The run in a folder, or with no folder given, the one under `runs` that trained last."""
    if path is None:
        found = [file.parent for file in HOME.glob("*/**/run.json")]
        if not found:
            raise InputError(f"there is no run under ./{HOME} yet: make one with `mariorl train`")
        path = max(found, key=_last_trained)
    run = Run(files.expand_home(path))
    if run.path.suffix.lower() == AGENT_SUFFIX and run.path.is_file():
        run = AgentFile(run.path)
    if run.path.suffix.lower() == ".zip" and run.path.is_file():
        raise InputError(
            f"{run.path} is a zip: unzip it if it holds a run. If it is an SB3 model, it is a "
            "pickle, which can run code, so only your own script should open it"
        )
    if is_campaign(run.path):
        raise InputError(f"{run.path} is a campaign: name one of the runs in it")
    if not run.exists:
        raise InputError(f"{run.path} is not a run folder: name the one that holds run.json")
    run.facts()
    return run


def is_campaign(path: Path) -> bool:
    """Whether a folder is a campaign's."""
    return (files.expand_home(path) / CAMPAIGN).exists()


def expand(paths: list[Path]) -> list[Run]:
    """The runs in some folders, each a run's or a campaign's. With none, the newest run."""
    runs = [] if paths else [find(None)]
    for path in map(files.expand_home, paths):
        if is_campaign(path):
            runs += [find(file.parent) for file in sorted(path.glob("*/run.json"))]
        else:
            runs.append(find(path))
    if not runs:
        raise InputError(
            f"the campaign in {paths[0]} has no run yet: wait for its first checkpoint"
        )
    return list({run.path.resolve(): run for run in runs}.values())


def by_stage(path: Path, stages: tuple[Level, ...], obs: str | None = None) -> dict[Level, Run]:
    """For each stage, the first run by name in a campaign, or the one run, that trained on it."""
    runs = [(run, run.settings()) for run in expand([path]) if run.checkpoint("best").exists()]
    found = {
        stage: run
        for run, settings in reversed(runs)
        for stage in settings.levels
        if obs in (None, settings.obs)
    }
    if missing := [stage for stage in stages if stage not in found]:
        wanted = f"from {obs} for {missing[0].name}" if obs else f"for {missing[0].name}"
        raise InputError(f"{files.expand_home(path)} has no agent {wanted}: train that stage first")
    return {stage: found[stage] for stage in stages}
