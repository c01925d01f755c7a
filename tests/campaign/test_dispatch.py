"""What is handed to Dask and what comes back, with a stand-in for the cluster."""

import resource
import shutil
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import optuna
import pytest
from distributed import KilledWorker, system

import mariorl
from mariorl import files, machine
from mariorl.campaign import campaigns, cluster, dispatch, jobs
from mariorl.config import sources
from mariorl.runs.folder import Run
from tests.support import QUICK

RESULT = {
    "ending": "steps", "trained_steps": 4096, "minutes": 1, "clear_rate": 0.25,
    "clear_rate_ci95": [0.2, 0.3],
}  # fmt: skip
TUNE = ["tune", "--obs", "tiles", "--steps", 4096, "--run", "t"]


class Cluster:
    """A client whose jobs end at once, each with the next of `endings`."""

    def __init__(self):
        self.workers, self.submitted, self.endings = 0, [], []

    @contextmanager
    def connected(self, scheduler, workers):
        self.workers = 64 if scheduler else workers
        yield self

    def nthreads(self):
        return dict.fromkeys(range(self.workers), 1)

    def set_metadata(self, keys, value):
        pass

    def get_metadata(self, keys, default):
        return default

    def submit(self, train, channel, values, *arguments, **options):
        self.submitted.append(values)
        future, ending = Future(), self.endings.pop(0) if self.endings else {}
        future.release = lambda: None
        if isinstance(ending, Exception):
            future.set_exception(ending)
        else:
            future.set_result(({}, RESULT | ending))
        return future


@pytest.fixture
def dask(monkeypatch):
    """The stand-in, on a machine with 16 cores and 64 GB."""
    stand_in = Cluster()
    monkeypatch.setattr(cluster, "connected", stand_in.connected)
    monkeypatch.setattr(dispatch, "_SECONDS_PER_POLL", 0)
    monkeypatch.setattr(machine, "cores", lambda: 16)
    monkeypatch.setattr(system, "MEMORY_LIMIT", 64 * 10**9)
    return stand_in


@pytest.mark.parametrize(("command", "most"), [("campaign --seeds 20", 16), ("tune --trials 8", 2)])
@pytest.mark.parametrize(("flag", "device"), [("", "cpu"), ("AUTO", "cpu"), ("cuda", "cuda")])
def test_workers_never_share_a_gpu(cli, dask, command, most, flag, device):
    assert cli(*command.split(), *(["--device", flag] if flag else [])).status == 0
    assert {values["device"] for values in dask.submitted} == {device}
    assert dask.workers == (most if device == "cpu" else 1)


@pytest.mark.parametrize(("gigabytes", "workers"), [(8, 5), (1, 1)])
def test_no_more_workers_start_than_the_memory_holds(cli, dask, monkeypatch, gigabytes, workers):
    monkeypatch.setattr(system, "MEMORY_LIMIT", gigabytes * 10**9)
    assert (cli("campaign", "--seeds", 16).status, dask.workers) == (0, workers)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [(800_000_000, "limit of 800 MB: start them with --memory-limit 0"), (None, "lack of memory")],
)
def test_workers_that_keep_dying_are_put_down_to_memory(cli, dask, limit, cause):
    dask.endings = [KilledWorker("job", SimpleNamespace(memory_limit=limit), 3)]
    said = cli("campaign")
    assert (said.status, cause in said.out.splitlines()[0]) == (1, True)


@pytest.mark.parametrize("where", [[], ["--scheduler", "stand-in"]])
def test_on_many_cores_most_trials_learn_from_earlier_ones(cli, dask, monkeypatch, where):
    by_chance, sample = set(), optuna.samplers.RandomSampler.sample_independent

    def noting(sampler, study, trial, *arguments):
        by_chance.add(trial.number)
        return sample(sampler, study, trial, *arguments)

    monkeypatch.setattr(optuna.samplers.RandomSampler, "sample_independent", noting)
    assert cli(*TUNE, "--trials", 20, *where).status == 0
    assert (len(dask.submitted), by_chance) == (20, {1, 2, 3, 4})  # the first has the defaults


@pytest.mark.parametrize(
    ("flags", "first", "verdict"),
    [
        ([], {}, "No trial reached the target of 90%"),
        (["--target", "off"], {}, "There was no target"),
        # The last rollout may pass the budget, and so cost more than a near miss.
        ([], {"ending": "target", "trained_steps": 8192}, "The best is trial 0, in 8,192 steps"),
    ],
)
def test_a_search_gives_steps_only_for_a_target_that_was_reached(cli, dask, flags, first, verdict):
    dask.endings = [first, {"clear_rate": 0.75}]
    for _ in ("searching", "reading the finished study"):
        out = cli(*TUNE, "--trials", 2, *flags).out
        assert (verdict in out, "The best is" in out) == (True, bool(first))
        assert ("after 4,096 steps is trial 1's, 75%" in out) == (not first)


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_search_on_a_full_disk_says_one_line_and_goes_on_later(cli, dask, has_begun):
    cli(*TUNE, "--trials", 1, "--run", "t" if has_begun else "other")  # imports may write caches
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        said = cli(*TUNE, "--trials", 2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (said.status, said.err.count("\n")) == (1, 1)
    assert "cannot write to t/study.sqlite3: disk I/O error" in said.err
    assert "2 trials finished" in cli(*TUNE, "--trials", 2).out


class Killed(Exception):
    pass


def cuts(contents, run, monkeypatch):
    """Deliver again and again to the folder as it is now, cut off one file later each time."""
    write, before = files.write, jobs.read_files(run)
    for allowed in count():
        shutil.rmtree(run.path, ignore_errors=True)
        jobs.write_files(before, run)
        written = count()

        def dying(path, data, written=written, allowed=allowed):
            if next(written) == allowed:
                path.parent.mkdir(exist_ok=True)
                path.with_name(f".partial-{path.name}").touch()
                raise Killed
            write(path, data)

        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(files, "write", dying)
            jobs.write_files(contents, run)
            return
        yield


def test_a_job_goes_on_wherever_its_first_delivery_is_cut_off(run, monkeypatch):
    values, job = sources.given("smoke", None, {"obs": "tiles"}), Run(Path("c/1-1_tiles_seed0"))
    contents, held = jobs.read_files(Run(run)) | {"result.json": b"{}"}, []
    restarted = {name: contents[name] for name in ("config.toml", "run.json", "latest.safetensors")}
    for _ in cuts(contents, job, monkeypatch):
        assert [each.state for each in campaigns.plan(values, 1, Path("c"))] == ["waiting"]
        held.append(len(jobs.read_files(job)))
        if not job.exists:  # nothing of the lost attempt is mixed with the next
            jobs.write_files(restarted, job)
            assert jobs.read_files(job) == restarted
    assert held == [0] * (len(contents) - 1) + [len(contents) - 1]


def test_a_larger_budget_never_arrives_before_its_weights(run, monkeypatch):
    job, longer = Run(Path(shutil.copytree(run, "job"))), Run(run)
    mariorl.train(run=run, resume=True, steps=1152, **QUICK)
    contents, seen = jobs.read_files(longer), set()
    for _ in cuts(contents, job, monkeypatch):
        has_weights = job.checkpoint("latest").read_bytes() == contents["latest.safetensors"]
        seen.add((job.settings().steps, has_weights))
    assert seen == {(1024, False), (1024, True)}


def test_a_folder_of_the_user_s_is_not_taken_for_a_cut_delivery():
    files.write(Path("c/1-1_tiles_seed0/notes.txt"), "mine")
    with pytest.raises(mariorl.InputError, match="not an empty folder"):
        campaigns.plan({"obs": "tiles"}, 1, Path("c"))
