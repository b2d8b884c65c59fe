from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..simulation.scenarios import KINDS, SCENARIOS, WAVEFORMS
from . import options


@click.command()
@click.argument("folder", type=options.FILE)
@click.option(
    "--scenario", type=click.Choice(list(SCENARIOS)), default="moved", help="The kind of drift."
)
@click.option(
    "--kind", type=click.Choice(KINDS), help="Default: continuous. ptt is FM push-to-talk."
)
@click.option("--waveform", type=click.Choice(WAVEFORMS), help="Default: the scenario's.")
@click.option("--emitters", type=click.IntRange(1, 1000), help="Default: the scenario's.")
@click.option(
    "--samples", type=click.IntRange(1000, 50_000_000), help="In each take. Default: 200000."
)
@click.option(
    "--days",
    type=click.IntRange(1, 99),
    default=1,
    help="Later days; several go in day-01, day-02…",
)
@click.option("--seed", type=options.SEED, default=0)
def simulate(folder: Path, scenario: str, days: int, seed: int, **changes: Any) -> None:
    """Write simulated recordings: a first day, and a later one with drift.

    \b
    source/      labelled, first day: train on this
    target/      unlabelled, later day: adapt to this
    truth/       labelled, other takes of the later day: score on this
    strangers/   later day, emitters that are in no other folder
    target.csv   the target's labels, for the upper limit of `compare`
    """
    from ..simulation import world

    if changes["kind"] == "ptt":
        changes["waveform"] = changes["waveform"] or "fm"
    chosen = replace(SCENARIOS[scenario], **{key: value for key, value in changes.items() if value})
    world.simulate(folder, chosen, seed, days)
    click.echo(f"Simulated {chosen.emitters} {chosen.kind} {chosen.waveform} emitters in {folder}.")
