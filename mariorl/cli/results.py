"""What `eval` prints: of episodes, of playthroughs, or of several runs."""

from typing import Any

from mariorl.cli import terminal

_WIDEST_SETTING = 32
_KINDS = {False: "", True: "unseen", None: "perhaps unseen"}
_GAME_ENDINGS = {"clear": "reached the princess", "death": "Game Over"}


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _show_protocol(given: dict[str, Any]) -> None:
    from mariorl.config import sources
    from mariorl.config.game import Protocol

    protocol = Protocol(**sources.normalised({k: given.get(k) for k in Protocol.model_fields}))
    changes = "; ".join(protocol.departures)
    print(f"Protocol    {f'NOT standard: {changes}' if changes else 'standard'}", end="")
    print(f", on the {protocol.engine} engine, with seed {protocol.seed}")


def _show_agent(summary: dict[str, Any], several: bool) -> None:
    agent = "one for each stage" if several else f"{summary['agent']}, step {summary['step']:,}"
    print(f"Agent       {agent}, from {summary['protocol']['obs']}")
    lineage = summary["lineage"]
    if ancestors := lineage.get("ancestors"):
        first = f"{'bundled ' * ancestors[0]['is_bundled']}{ancestors[0]['name']}"
        more = f" and {len(ancestors) - 1} more" * (len(ancestors) > 1)
        print(f"Lineage     {lineage['total_steps']:,} steps in all, with those of {first}{more}")
    if not lineage["is_known"]:
        print("Lineage     not all recorded, so it may have trained for longer, and on any stage")
    _show_protocol(summary["protocol"])


def show_episodes(summary: dict[str, Any]) -> None:
    """One agent's episodes of one stage or several."""
    from mariorl.levels.selection import brief

    rows = summary.get("stages", {})
    width = max(map(len, [*rows, "Episodes"])) + 2
    several = len({row["agent"] for row in rows.values()}) > 1
    _show_agent(summary, several)
    for stage, row in rows.items():
        named = f"{row['agent']:<20}" if several else ""
        kind = _KINDS[row["unseen"]]
        unseen = kind and f"{kind}, covers {row['mean_covered']:.0%}: "
        print(
            f"  {stage:<{width}}{terminal.rate(row):<20} {named}{unseen}{_counts(row['outcomes'])}"
        )
    if any(row["unseen"] is not summary["unseen"] for row in rows.values()):
        print("The totals below leave out the stages that are, or may be, unseen.")
    print(f"Clear rate  {terminal.rate(summary)}, with a 95% interval")
    stage = brief(summary["stage"])
    never = {False: "", True: ", where it never trained", None: ", where it may have trained"}
    print(f"Episodes    {summary['episodes']} of {stage}{never[summary['unseen']]}")
    print(f"Reward      {summary['mean_reward']:.2f} ± {summary['std_reward']:.2f} in an episode")
    print(f"Covered     {summary['mean_covered']:.0%} of the stage, on average")
    print(f"Endings     {_counts(summary['outcomes'])}")
    if summary["protocol"]["engine"] == "fast":
        print(f"Checked     {summary['episodes_on_nespy']} of the tapes replay on", end=" ")
        print("unmodified gym-super-mario-bros, with equal RAM")
    if 2 * summary["distinct_episodes"] <= summary["episodes"]:
        print(f"Only {summary['distinct_episodes']} of them differ, so they test few situations.")


def show_games(summary: dict[str, Any]) -> None:
    """Playthroughs of the whole game."""

    def places(key: str) -> str:
        ranked = sorted(summary[key].items(), key=lambda entry: -entry[1])
        return ", ".join(f"{stage} ({count})" for stage, count in ranked) or "nowhere"

    _show_agent(summary, ", " in summary["agent"])
    print(f"Finished    {summary['clears']} of {summary['episodes']} games", end=": ")
    print(f"{terminal.rate(summary)}, with a 95% interval")
    print(f"Stages      {summary['mean_stages']:.1f} of 32 cleared in a game, on average")
    print(f"Deaths      {summary['mean_deaths']:.1f} in a game, on average")
    endings = {_GAME_ENDINGS.get(name, name): n for name, n in summary["outcomes"].items()}
    print(f"Endings     {_counts(endings)}")
    print(f"Stopped in  {places('ended_in')}")
    print(f"Died in     {places('deaths_by_stage')}")
    print(
        f"Checked     {summary['frames_on_nespy']:,} frames replay on bare nes-py, with equal RAM"
    )


def show_comparison(rows: list[dict[str, Any]], options: dict[str, Any]) -> None:
    """A row for each set of settings."""
    from rich.table import Column, Table

    from mariorl.levels.selection import brief

    def cells(row: dict[str, Any]) -> dict[str, str]:
        reached, rates = row["reached_target"], row["seed_rates"].values()
        mean = terminal.rate(row) if rates else "no weights yet"
        return {
            "Runs": row["name"],
            "Played": f"{brief(row['stage'])} {_KINDS[row['unseen']]}".strip() if rates else "",
            "Each seed": " ".join(f"{rate:.0%}" for rate in rates) if len(rates) > 1 else "",
            "Clear rate": mean,
            "At target": f"{reached} of {len(row['runs'])}" if reached else "",
            "Steps": f"{row['steps_to_target']:,.0f}" if reached else "",
            "Minutes": f"{row['minutes_to_target']:.1f}" if reached else "",
            "Inherited steps": f"{row['inherited_steps']:,}" if row["inherited_steps"] else "",
        }

    shown = list(map(cells, rows))
    headings = [heading for heading in shown[0] if any(row[heading] for row in shown)]
    table = Table(*(Column(text, overflow="fold") for text in headings), box=None, pad_edge=False)
    # A setting that is broken across lines reads as another value.
    words = [word for row in rows for word in row["name"].split()]
    table.columns[0].min_width = min(max(map(len, words)), _WIDEST_SETTING)
    for row in shown:
        table.add_row(*(row[heading] for heading in headings))
    _show_protocol(options)
    terminal.console().print(table)
    notes = {
        "Intervals are of 95%, and with several seeds allow for their spread.": any(
            row["clear_rate_ci95"] for row in rows
        ),
        "One seed cannot show that settings differ, so it gets no interval.": any(
            row["seed_rates"] and not row["clear_rate_ci95"] for row in rows
        ),
        "Steps and minutes are medians of the seeds at the target.": "Steps" in headings,
    }
    print(*(note for note, applies in notes.items() if applies), sep="\n")
    checked = sum(row["episodes_on_nespy"] for row in rows)
    print(f"{checked} of the episodes were played or replayed on unmodified gym-super-mario-bros.")
