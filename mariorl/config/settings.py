"""Every setting, with its type, range and default. PPO's keep Stable-Baselines3's names."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mariorl.config.fields import (
    Actions,
    Count,
    Engine,
    Episodes,
    IdleFrames,
    Model,
    Name,
    Observation,
    Off,
    Positive,
    Rate,
    Seed,
    Stages,
    Steps,
    Sticky,
    Weight,
)
from mariorl.errors import InputError
from mariorl.game import actions as action_sets
from mariorl.game import stages as stage_names
from mariorl.game.rom import FRAMES_PER_SECOND

MAX_GAMES = 1024
MAX_ROLLOUT_STEPS = 131_072
MAX_BATCH = 16_384
STANDARD_PATIENCE = 1800


class GameSettings(Model):
    """What an engine needs to know."""

    stage: Stages = "1-1"
    """One stage or several: `1-1`, `1-1,1-2`, `1-1..2-4` or `all`."""
    engine: Engine = "fast"
    """`fast` or `nespy`."""
    obs: Observation = "pixels"
    """What the policy sees: `pixels` or `tiles`."""
    screen: Annotated[Literal["foveated", "contrast", "cropped", "whole"], Name] = "contrast"
    """`foveated`, `contrast`, `cropped` or `whole`. Unset, `foveated` for the default student."""
    max_pool: bool = False
    """Show the brighter of a step's last two frames, pixel by pixel."""
    actions: Actions = "simple"
    """`right`, `simple`, `complex` or a list. Unset, `simple`, or `complex` if a stage needs it."""
    frame_skip: Annotated[Count, Field(ge=1, le=16)] = 4
    """Frames in a step."""
    sticky: Sticky = 0.25
    """The chance, on each frame, that the last frame's buttons are held instead."""
    idle_frames: IdleFrames = 30
    """An episode first waits from 0 to this many frames."""
    patience: Annotated[Annotated[Count, Field(ge=60, le=10**6)] | None, Off] = 400
    """Frames without progress that end a training episode, or `off`."""
    reward: Annotated[Literal["progress", "classic", "textbook"], Name] = "progress"
    """`progress`, `classic` or `textbook`."""
    progress_reward: Weight = 0.3
    """`progress` reward: paid for each 100 pixels of new ground."""
    clear_reward: Weight = 2.0
    """`progress` reward: paid for a clear."""
    failure_penalty: Weight = 5.0
    """`progress` reward: charged for any other ending."""
    waiting_cost: Weight = 0.01
    """`progress` reward: charged for each step without progress."""
    jump_bonus: Weight = 0.0
    """`textbook` reward: paid on each frame of right+A. The tutorial suggests 0.5."""
    still_penalty: Weight = 0.0
    """`textbook` reward: charged on each frame with x unchanged. The tutorial suggests 0.3."""
    gamma: Rate = 0.99
    """The discount."""

    @property
    def stages(self) -> tuple[str, ...]:
        """The stages, one by one."""
        return stage_names.parse(self.stage)

    @property
    def buttons(self) -> tuple[int, ...]:
        """The controller byte of each action."""
        return action_sets.parse(self.actions)

    @property
    def steps_per_second(self) -> float:
        """At the game's own speed."""
        return FRAMES_PER_SECOND[stage_names.rom_of(self.stages[0])] / self.frame_skip

    @model_validator(mode="after")
    def _check_picture(self) -> Self:
        if self.screen == "foveated" and self.max_pool:
            raise InputError("the foveated picture is of one frame: unset max_pool or screen")
        return self


class Protocol(Model):
    """How episodes are played for a clear rate. The defaults are the standard protocol."""

    stage: Stages | None = None
    """Unset, the stages that the agent trained on."""
    episodes: Episodes = 20
    """Of each stage."""
    seed: Seed = 0
    engine: Engine = "fast"
    deterministic: bool = False
    """Take the likeliest action instead of sampling one."""
    sticky: Sticky = 0.25
    idle_frames: IdleFrames = 30

    @property
    def departures(self) -> list[str]:
        """How this differs from the standard protocol."""
        standard = Protocol()
        changes = {
            "the likeliest action, not a sampled one": self.deterministic,
            f"sticky actions at {self.sticky:g}": self.sticky != standard.sticky,
            f"up to {self.idle_frames} idle frames": self.idle_frames != standard.idle_frames,
        }
        return [change for change, applies in changes.items() if applies]

    def game(self, agent: GameSettings) -> GameSettings:
        """The game in which to test an agent that trained in the given one."""
        values = agent.model_dump(include=set(GameSettings.model_fields))
        values |= self.model_dump(include=set(GameSettings.model_fields), exclude_none=True)
        return GameSettings.model_validate(values | {"patience": STANDARD_PATIENCE})


class Choices(GameSettings):
    """All that decides a run, each checked by itself."""

    # With a route, our recipe pays less for haste than the game does by default.
    progress_reward: Weight = 0.1
    """`progress` reward: paid for each 100 pixels of new ground."""
    clear_reward: Weight = 0.6
    """`progress` reward: paid for a clear."""
    waiting_cost: Weight = 0.003
    """`progress` reward: charged for each step without progress."""
    gamma: Rate = 0.997
    """The discount."""
    seed: Seed = 0
    """Where all of the run's randomness comes from."""
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], Name] = "auto"
    """`auto`, `cpu`, `cuda` or `mps`."""
    precision: Annotated[Literal["auto", "float32", "bfloat16"], Name] = "auto"
    """For training. `auto` is `bfloat16` where the hardware has it, else `float32`."""
    steps: Annotated[Steps | None, Off] = 12_000_000
    """Stop after this many steps in all, or `off`."""
    minutes: Annotated[Positive | None, Off] = None
    """Stop after this much wall time in all, or `off`."""
    target: Annotated[Annotated[Rate, Field(gt=0)] | None, Off] = 0.9
    """Stop once this clear rate is confirmed, or `off`."""
    varied_starts: Rate = 0.7
    """The share of training episodes that draw the game's random state and timers anew."""
    big_starts: Rate = 0.1
    """The share of training's true starts in which Mario is big."""
    route: bool = True
    """Find a route by search, and start some training episodes along it."""
    practice: Rate = 0.9
    """With a route: the share of the games that practise from snapshots, at first."""
    final_practice: Rate = 0.8
    """That share once the agent always clears."""
    practice_steps: Annotated[Count, Field(ge=1, le=5000)] = 32
    """Steps after which a stretch of practice ends."""
    from_mistakes: Rate = 0.5
    """The share of practice that starts shortly before one of the agent's own failures."""
    mistake_lead: Annotated[Count, Field(le=40)] = 6
    """The fewest steps before a death at which that starts. With 0, it starts far earlier."""
    halfway_starts: Rate = 0.02
    """The share of practice that starts where the game puts Mario after a late death."""
    imitation_weight: Weight = 0.5
    """The weight of imitating the route, for each segment that the agent never passes."""
    teacher: bool = True
    """With `pixels`: run PPO on tiles, and train the pixel policy to match it."""
    frozen_teachers: bool = False
    """Distil the finished tile agents that `--teachers` names. That option sets it."""
    network: Annotated[Literal["default", "nature", "classic", "textbook", "custom"], Name] = (
        "default"
    )
    """`default`, for `pixels` also `nature`, `classic` or `textbook`, or a class: `custom`."""
    width: Annotated[Count, Field(ge=32, le=2048)] = 256
    """Units in a hidden layer of the foveated network. Unset, more for over four stages."""
    custom_reward: bool = False
    """Whether a function from Python changes the reward. Passing one sets it."""
    optimizer: Annotated[Literal["muon", "adam"], Name] = "muon"
    """`muon` (for hidden layers, with Adam for the rest) or `adam`."""
    n_envs: Annotated[Count, Field(ge=1, le=MAX_GAMES)] = 128
    """Games played at once. Unset, it follows the engine and the hardware."""
    n_steps: Annotated[Count, Field(ge=2)] = 32
    """Steps of each game between updates."""
    batch_size: Annotated[Count, Field(ge=2, le=MAX_BATCH)] = 1024
    """Steps in a minibatch. Unset, it follows the hardware."""
    n_epochs: Annotated[Count, Field(ge=1, le=100)] = 1
    """Passes over each rollout."""
    learning_rate: Positive = 5e-3
    """At the start of the run."""
    critic_learning_rate: Annotated[Positive | None, Off] = None
    """A rate of its own for what only the critic uses, or `off`."""
    anneal: bool = True
    """Lower the learning rate and the entropy bonus as the run goes on."""
    final_share: Rate = 0.05
    """What is left of both at the end."""
    average: bool = True
    """The agent is a running average of PPO's weights, made more decisive."""
    average_rate: Annotated[Rate, Field(gt=0)] = 0.12
    """How far that average moves towards the learning weights after each update."""
    sharpness: Annotated[float, Field(ge=1, le=100)] = 2.5
    """The factor on the average's logits: the inverse of its temperature."""
    weight_decay: Weight = 0.1
    """For the layers that Muon trains, times the learning rate."""
    gae_lambda: Rate = 0.85
    """How far advantages look ahead."""
    clip_range: Positive = 0.2
    """PPO's clipping of the probability ratio."""
    ent_coef: Weight = 0.015
    """The entropy bonus at the start of the run."""
    vf_coef: Weight = 1.0
    """The weight of the value loss."""
    max_grad_norm: Annotated[Positive | None, Off] = 0.5
    """Gradient clipping, or `off`."""
    normalize_advantage: bool = True
    """Standardise advantages within each minibatch."""
    eval_every: Annotated[Steps | None, Off] = None
    """Steps between evaluations. With `off`, as often as fits in a tenth of the time."""
    eval_episodes: Episodes = 20
    """Episodes of each stage in an evaluation during training."""
    checkpoint_seconds: Annotated[float, Field(ge=0, le=30)] = 20.0
    """The time between checkpoints."""
    keep_every: Annotated[Steps | None, Off] = None
    """Also keep a numbered checkpoint every so many steps, or `off`."""


class Settings(Choices):
    """All that decides a run, checked as a whole."""

    @property
    def unused(self) -> dict[str, str]:
        """The settings that have no effect on this run, each with what it would need."""
        needs = {
            "reward=progress": (
                self.reward == "progress",
                "progress_reward clear_reward failure_penalty waiting_cost",
            ),
            "engine=fast": (self.engine == "fast", "varied_starts big_starts"),
            "route=true": (
                self.route,
                "practice final_practice practice_steps from_mistakes mistake_lead halfway_starts",
            ),
            "route=true, with tiles or a teacher": (
                self.route and self.ppo_game.obs == "tiles",
                "imitation_weight",
            ),
            "screen=foveated, with the default network": (
                self.screen == "foveated" and self.network == "default",
                "width",
            ),
            "PPO, which --teachers replaces": (
                not self.frozen_teachers,
                "gae_lambda clip_range ent_coef vf_coef max_grad_norm normalize_advantage",
            ),
            "anneal=true": (self.anneal, "final_share"),
            "average=true": (self.average, "average_rate sharpness"),
            "optimizer=muon": (self.optimizer == "muon", "weight_decay"),
        }
        return {
            key: need
            for need, (is_met, keys) in needs.items()
            if not is_met
            for key in keys.split()
        }

    @property
    def ppo_game(self) -> "Settings":
        """The game as PPO sees it, which with a teacher is as tiles."""
        return self.as_tiles() if self.teacher else self

    def as_tiles(self) -> "Settings":
        """These settings as they are for a teacher."""
        return self.model_copy(update={"obs": "tiles", "network": "default"})

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        action_sets.check_set(self.actions, self.stages)
        rollout = self.n_envs * self.n_steps
        mistakes = {
            "steps, minutes and target are all off, so the run would never end: set one": (
                self.steps is None and self.minutes is None and self.target is None
            ),
            f"n_envs x n_steps is {rollout:,}, above the limit, {MAX_ROLLOUT_STEPS:,}: lower one": (
                rollout > MAX_ROLLOUT_STEPS
            ),
            f"batch_size {self.batch_size} does not divide n_envs x n_steps ({rollout}): "
            "set one that does": rollout % self.batch_size != 0,
            "route and teacher need the fast engine: turn them off, or use --engine fast": (
                self.engine == "nespy" and (self.route or self.teacher)
            ),
            "--teachers and a reward function need the fast engine: use --engine fast": (
                self.engine == "nespy" and (self.frozen_teachers or self.custom_reward)
            ),
            "--teachers trains a pixel agent with no PPO: leave out obs, teacher and reward": (
                self.frozen_teachers and (self.obs == "tiles" or self.teacher or self.custom_reward)
            ),
            "the classic and textbook networks take an 84x84 picture: set screen=contrast": (
                self.screen == "foveated" and self.network in ("classic", "textbook")
            ),
            "the nespy engine runs a process for each game, 64 at most: lower n_envs": (
                self.engine == "nespy" and self.n_envs > 64
            ),
            "teacher, network, screen and max_pool apply only to pixels: unset them for tiles": (
                self.obs == "tiles"
                and (
                    self.teacher
                    or self.max_pool
                    or self.network not in ("default", "custom")
                    or self.screen in ("whole", "foveated")
                )
            ),
            "max_pool needs two frames in a step: raise frame_skip": (
                self.max_pool and self.frame_skip < 2
            ),
            "jump_bonus and still_penalty belong to the textbook reward: set reward=textbook": (
                self.reward != "textbook" and self.jump_bonus + self.still_penalty > 0
            ),
        }
        for message, applies in mistakes.items():
            if applies:
                raise InputError(message)
        return self
