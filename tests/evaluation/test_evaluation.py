from statistics import fmean
from types import SimpleNamespace

import pytest

import mariorl
from mariorl.envs.emulators import NesPyEmulator
from mariorl.evaluation import bundle, referee
from mariorl.evaluation.scores import Score, wilson
from mariorl.game import stages
from mariorl.runs import folder
from tests.support import ROOT, results


@pytest.mark.parametrize(
    ("clears", "episodes", "interval"),
    [
        (12, 20, (0.3866, 0.7812)),
        (90, 100, (0.8256, 0.9448)),
        (0, 20, (0, 0.1611)),
        (20, 20, (0.8389, 1)),
    ],
)
def test_wilson_intervals(clears, episodes, interval):
    assert wilson(clears, episodes) == pytest.approx(interval, abs=1e-4)


@pytest.mark.parametrize(
    ("stage", "obs"), [("1-3", "tiles"), pytest.param("1-1", "pixels", marks=pytest.mark.long)]
)
def test_an_episode_depends_on_neither_the_engine_nor_the_number_of_games(stage, obs):
    agent = mariorl.load(pretrained=True, stage=stage, obs=obs)

    def tapes(engine, games):
        return [r.tape for r in results(agent, games, engine=engine, episodes=2, stage=stage)]

    assert tapes("fast", 1) == tapes("fast", 2) == tapes("nespy", 1)
    assert len(set(tapes("fast", 2))) == 2


@pytest.mark.refereed
def test_eval_fails_loudly_if_gym_super_mario_bros_plays_a_tape_differently(cli, run, monkeypatch):
    assert "2 of the tapes replay on unmodified" in cli("eval", "--episodes", 5).out
    monkeypatch.setattr(NesPyEmulator, "step", lambda self, buttons: self._env.step(buttons ^ 1))
    for command in ("eval", "record"):
        said = cli(command, "--episodes", 1)
        assert (said.status, said.out, "disagree" in said.err) == (1, "", True)


def test_the_tapes_that_are_checked_include_a_clear_and_a_failure():
    made = [SimpleNamespace(cleared=n != 7, tape=n) for n in range(20)]
    assert {result.tape for result in referee.sample(made)} == {0, 7}


def test_with_no_randomness_every_episode_is_the_same_and_the_summary_says_so(run):
    summary = mariorl.evaluate(
        run, engine="fast", episodes=3, deterministic=True, sticky=0, idle_frames=0
    )
    assert (summary["distinct_episodes"], summary["protocol"]["standard"]) == (1, False)


def test_an_agent_that_stands_still_stalls_after_1800_frames(run):
    agent = mariorl.load(run)
    agent.policy.action_net.bias.data[0] = 50
    (result,) = results(agent, episodes=1)
    assert (result.outcome, len(result.tape.buttons)) == ("stall", 1800)


def test_every_stage_has_its_bundled_agents_and_a_row_in_the_manual():
    page = (ROOT / "docs" / "stages.md").read_text()
    runs = {path.name: folder.find(path) for path in bundle.HOME.iterdir()}
    assert runs.keys() == {
        "all_pixels",
        "generated_pixels",
        "generated_tiles",
        *(f"{stage.name}_tiles" for stage in stages.ALL),
    }
    assert [stage for stage in stages.ALL if bundle.row(stage) not in page] == []
    assert sum(path.stat().st_size for path in bundle.HOME.glob("*/*")) < 30_000_000


def test_the_bundled_agents_share_one_recipe():
    own = {"stage", "steps", "eval_every", "device"}  # a hard stage may have a larger budget
    recipes = [folder.find(path).settings() for path in bundle.HOME.glob("?-?_tiles")]
    assert len({settings.model_dump_json(exclude=own) for settings in recipes}) == 1


@pytest.mark.parametrize(("obs", "episodes", "slack"), [("tiles", 6, 0.05), ("pixels", 3, 0.12)])
def test_the_bundled_agents_play_about_as_well_as_their_results_say(obs, episodes, slack):
    rates, promised = [], []
    for path in bundle.HOME.glob(f"???_{obs}"):
        rates.append(Score.of(results(path, episodes=episodes, seed=99)).rate)
        promised.append(folder.find(path).result()["clear_rate"])
    assert fmean(rates) == pytest.approx(fmean(promised), abs=slack)


@pytest.mark.long
@pytest.mark.parametrize("path", sorted(bundle.HOME.iterdir()), ids=lambda path: path.name)
def test_a_sample_of_the_published_episodes_is_the_same_on_nes_py(path):
    sample = {"episodes": 2} | ({"stage": "G0..G3"} if path.name.startswith("generated") else {})
    ours, theirs = (results(path, 1, engine=engine, **sample) for engine in ("fast", "nespy"))
    assert ours == theirs
