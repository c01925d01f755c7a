"""The settings of training, part by part. PPO's keep Stable-Baselines3's names.

Each says for itself what it needs in order to have an effect, and whether it may change.
"""

from typing import Annotated, Literal

from pydantic import Field

from mariorl.config.fields import (
    ADJUSTABLE,
    INCIDENTAL,
    INHERITED,
    Count,
    Episodes,
    Model,
    Name,
    Needs,
    Off,
    Positive,
    Rate,
    Seed,
    Steps,
    Weight,
)
from mariorl.config.game import PIXELS

MAX_GAMES, MAX_BATCH = 1024, 16_384
_FAST = Needs("engine=fast", lambda run: run.engine == "fast")
_ROUTE = Needs("route=true", lambda run: run.route)
_PRACTICE = Needs("route=true, or generated levels", lambda run: run.route or run.is_endless)
_ENDLESS = Needs("stage=generated", lambda run: run.is_endless)
_TILES = Needs("tiles or a teacher", lambda run: run.obs == "tiles" or run.teacher)
_PPO = Needs("PPO, which --teachers replaces", lambda run: not run.frozen_teachers)
_ANNEAL = Needs("anneal=true", lambda run: run.anneal)
_AVERAGE = Needs("average=true", lambda run: run.average)
_MUON = Needs("optimizer=muon", lambda run: run.optimizer == "muon")
_FOVEATED = Needs(
    "screen=foveated, with the default network",
    lambda run: run.screen == "foveated" and run.network == "default",
)
_Network = Literal["default", "conv", "nature", "classic", "textbook", "custom"]


class RunSettings(Model):
    """Where a run trains, when it stops and what it keeps."""

    seed: Seed = 0
    """Where all of the run's randomness comes from."""
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], Name, ADJUSTABLE, INCIDENTAL] = "auto"
    """`auto`, `cpu`, `cuda` or `mps`."""
    precision: Annotated[Literal["auto", "float32", "bfloat16"], Name, ADJUSTABLE] = "auto"
    """For training. `auto` is `bfloat16` where the hardware has it, else `float32`."""
    steps: Annotated[Steps | None, Off, ADJUSTABLE] = 12_000_000
    """Stop after this many steps in all, or `off`."""
    minutes: Annotated[Positive | None, Off, ADJUSTABLE] = None
    """Stop after this much wall time in all, or `off`."""
    target: Annotated[Annotated[Rate, Field(gt=0)] | None, Off, ADJUSTABLE] = 0.9
    """Stop once this clear rate is confirmed, or `off`."""
    eval_every: Annotated[Steps | None, Off, ADJUSTABLE] = None
    """Steps between evaluations. With `off`, as often as fits in a tenth of the time."""
    eval_episodes: Annotated[Episodes, ADJUSTABLE] = 20
    """Episodes of each stage in an evaluation during training."""
    checkpoint_seconds: Annotated[float, Field(ge=0, le=30), ADJUSTABLE, INCIDENTAL] = 20.0
    """The time between checkpoints."""
    keep_every: Annotated[Steps | None, Off, ADJUSTABLE, INCIDENTAL] = None
    """Also keep a numbered checkpoint every so many steps, or `off`."""


class VariedStarts(Model):
    """What training writes to RAM when an episode starts."""

    varied_starts: Annotated[Rate, _FAST] = 0.7
    """The share of training episodes that draw the game's random state and timers anew."""
    big_starts: Annotated[Rate, _FAST] = 0.1
    """The share of training's true starts in which Mario is big."""


class StallSettings(Model):
    """What keeps the saved agent from standing stuck."""

    stubborn_games: Annotated[Rate, _FAST, ADJUSTABLE] = 0.5
    """The share of the games that stop drawing new random moves while Mario makes no progress."""
    pushing_penalty: Annotated[Weight, _FAST, _PPO, ADJUSTABLE] = 0.3
    """Taken off the advantage of a step that goes on pushing at a wall with the same buttons."""


class PracticeSettings(Model):
    """The route, and the curriculum along it."""

    route: bool = True
    """Find a route by search, and start some training episodes along it."""
    practice: Annotated[Rate, _PRACTICE, ADJUSTABLE] = 0.9
    """The share of the games that practise from snapshots, at first."""
    final_practice: Annotated[Rate, _ROUTE, ADJUSTABLE] = 0.8
    """That share once the agent always clears."""
    practice_steps: Annotated[Count, Field(ge=1, le=5000), _PRACTICE, ADJUSTABLE] = 32
    """Steps after which a stretch of practice ends."""
    from_mistakes: Annotated[Rate, _ROUTE, ADJUSTABLE] = 0.5
    """The share of practice that starts shortly before one of the agent's own failures."""
    num_levels: Annotated[Steps | None, Off, _ENDLESS] = None
    """Train on only so many generated levels, or `off` for an endless supply."""
    haste_steps: Annotated[Steps | None, Off, _ENDLESS, _PPO] = None
    """Steps over which the reward eases from the game's, which pays for haste, to the run's."""
    mistake_lead: Annotated[Count, Field(le=40), _ENDLESS, ADJUSTABLE] = 6
    """On generated levels: the fewest steps before a death at which a retry starts, or 0."""
    halfway_starts: Annotated[Rate, _ROUTE, ADJUSTABLE] = 0.02
    """The share of practice that starts where the game puts Mario after a late death."""
    imitation_weight: Annotated[Weight, _TILES, _ROUTE, ADJUSTABLE] = 0.5
    """The weight of imitating the route, for each segment that the agent never passes."""


class AgentSettings(Model):
    """What learns, from whom, and how the agent is made of it."""

    teacher: Annotated[bool, PIXELS] = True
    """With `pixels`: run PPO on tiles, and train the pixel policy to match it."""
    frozen_teachers: bool = False
    """Distil the finished tile agents that `--teachers` names. That option sets it."""
    network: Annotated[_Network, Name, INHERITED] = "default"
    """`default`; for `tiles`, `conv`; for `pixels`, `nature`, `classic`, `textbook`; `custom`."""
    width: Annotated[Count, Field(ge=32, le=2048), _FOVEATED, INHERITED] = 256
    """Units in a hidden layer of the foveated network. Unset, more for over four stages."""
    custom_reward: bool = False
    """Whether a function from Python changes the reward. Passing one sets it."""
    average: bool = True
    """The agent is a running average of PPO's weights, made more decisive."""
    average_rate: Annotated[Rate, Field(gt=0), _AVERAGE, ADJUSTABLE] = 0.12
    """How far that average moves towards the learning weights after each update."""
    sharpness: Annotated[float, Field(ge=1, le=100), _AVERAGE] = 2.5
    """The factor on the average's logits: the inverse of its temperature."""

    @property
    def temperature(self) -> float:
        """What the agent's logits are divided by. It is no part of any weights."""
        return 1 / self.sharpness if self.average else 1.0


class UpdateSettings(Model):
    """Rollouts, minibatches and the optimiser."""

    n_envs: Annotated[Count, Field(ge=1, le=MAX_GAMES)] = 128
    """Games played at once. Unset, it follows the engine and the hardware."""
    n_steps: Annotated[Count, Field(ge=2)] = 32
    """Steps of each game between updates."""
    batch_size: Annotated[Count, Field(ge=2, le=MAX_BATCH), ADJUSTABLE] = 1024
    """Steps in a minibatch. Unset, it follows the hardware."""
    n_epochs: Annotated[Count, Field(ge=1, le=100), ADJUSTABLE] = 1
    """Passes over each rollout."""
    sample_share: Annotated[Rate, Field(gt=0), _PPO, ADJUSTABLE] = 1.0
    """The share of a rollout's steps that a pass learns from, drawn by their advantages' size."""
    optimizer: Annotated[Literal["muon", "adam"], Name] = "muon"
    """`muon` (for hidden layers, with Adam for the rest) or `adam`."""
    learning_rate: Annotated[Positive, ADJUSTABLE] = 5e-3
    """At the start of the run."""
    critic_learning_rate: Annotated[Positive | None, Off, ADJUSTABLE] = None
    """A rate of its own for what only the critic uses, or `off`."""
    weight_decay: Annotated[Weight, _MUON, ADJUSTABLE] = 0.1
    """For the layers that Muon trains, times the learning rate."""
    anneal: Annotated[bool, ADJUSTABLE] = True
    """Lower the learning rate and the entropy bonus as the run goes on."""
    final_share: Annotated[Rate, _ANNEAL, ADJUSTABLE] = 0.05
    """What is left of both at the end."""


class PpoSettings(Model):
    """PPO's loss."""

    gae_lambda: Annotated[Rate, _PPO, ADJUSTABLE] = 0.85
    """How far advantages look ahead."""
    clip_range: Annotated[Positive, _PPO, ADJUSTABLE] = 0.2
    """PPO's clipping of the probability ratio."""
    ent_coef: Annotated[Weight, _PPO, ADJUSTABLE] = 0.015
    """The entropy bonus at the start of the run."""
    vf_coef: Annotated[Weight, _PPO, ADJUSTABLE] = 1.0
    """The weight of the value loss."""
    max_grad_norm: Annotated[Positive | None, Off, _PPO, ADJUSTABLE] = 0.5
    """Gradient clipping, or `off`."""
    normalize_advantage: Annotated[bool, _PPO, ADJUSTABLE] = True
    """Standardise advantages within each minibatch."""
