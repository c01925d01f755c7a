"""A paragraph on how a run was trained, from its settings, that could go into a methods section."""

from mariorl.config.settings import Settings
from mariorl.envs.observations import STACK, side

_PICTURES = {
    "foveated": "centred on Mario, who is found by his colour, with its own held buttons and the "
    "motion between frames",
    "contrast": "with a black sky, no status bar, and its own held buttons",
    "cropped": "with no status bar, and with its own held buttons",
    "whole": "of the whole screen",
}


def _sees(settings: Settings) -> str:
    if settings.obs == "tiles":
        return "a grid of the blocks and enemies around Mario, read from RAM, and not the screen"
    size = side(settings)
    return f"the last {STACK} frames as {size}x{size} grey pictures, {_PICTURES[settings.screen]}"


def _paid(settings: Settings) -> str:
    built_in = f"the reward of the {settings.reward} tutorial"
    if settings.reward == "progress":
        built_in = (
            f"{settings.progress_reward:g} for each 100 pixels of new ground and "
            f"{settings.clear_reward:g} for a clear, less {settings.failure_penalty:g} for a "
            f"failure and {settings.waiting_cost:g} or more for each step of waiting"
        )
    changed = (
        ", as changed by a reward function of its user's own" if settings.custom_reward else ""
    )
    return f"It was paid {built_in}{changed}, with a discount of {settings.gamma:g}."


def _aids(settings: Settings) -> list[str]:
    imitates = "imitation_weight" not in settings.unused and settings.imitation_weight > 0
    is_fast = settings.engine == "fast"
    route = "a route that Go-Explore (Ecoffet and others, 2021) found by search"
    if settings.frozen_teachers:
        route = "a route, which is a clear by the stage's teacher or else was found by search"
    used = {
        route: settings.route,
        "a start-state curriculum, which starts most episodes from saved states near its failures "
        "or along that route": settings.route and settings.practice + settings.final_practice > 0,
        "behaviour cloning of the route where it was stuck": imitates,
        "starts whose hidden state was drawn at random by writing to RAM": (
            is_fast and settings.varied_starts > 0
        ),
        "some starts with a big Mario": is_fast and settings.big_starts > 0,
        "the Muon optimiser (Jordan and others, 2024)": settings.optimizer == "muon",
        "a moving average of the weights as the final agent, made more decisive by multiplying its "
        f"logits by {settings.sharpness:g}": settings.average,
    }
    return [aid for aid, is_used in used.items() if is_used]


def paragraph(settings: Settings, steps: int) -> str:
    """What the agent saw, what it was paid for, and which aids it had."""
    distilled = "by policy distillation and DAgger (Ross and others, 2011)"
    ppo = "PPO (Schulman and others, 2017)"
    how = f"It was trained with {ppo} for {steps:,} steps. {_paid(settings)}"
    if settings.frozen_teachers:
        how = (
            f"It had no reward. For {steps:,} steps it learned to copy finished teachers that read "
            f"RAM, one for each stage, {distilled}."
        )
    elif settings.teacher:
        how = (
            f"It learned to copy a teacher that reads RAM, {distilled}. That teacher was trained "
            f"beside it with {ppo}, for {steps:,} steps between them. "
            + _paid(settings).replace("It", "The teacher", 1)
        )
    aids = _aids(settings)
    is_plain = not (aids or settings.teacher or settings.frozen_teachers)
    listed = f"Training had these aids: {'; '.join(aids)}." if aids else ""
    return (
        f"The agent plays {settings.stage if settings.stage != 'all' else 'all 32 stages'}. "
        f"It sees {_sees(settings)}, and chooses one of {len(settings.buttons)} actions every "
        f"{settings.frame_skip} frames. {how} "
        f"{'This is plain PPO, with no aid.' if is_plain else 'This is not plain PPO.'} {listed} "
        "Its clear rate is measured from the stage's true start, with sticky actions (Machado and "
        "others, 2018) and a sampled policy, and with no search, saved state or teacher."
    )
