from pathlib import Path
from typing import Any

import click

from ..settings import ARCHITECTURES
from . import options, results


@click.command()
@click.argument("sets", metavar="SET...", nargs=-1, required=True)
@options.output_model
@click.option("--arch", type=click.Choice(ARCHITECTURES), default="default")
@click.option("--no-augment", is_flag=True, help="Train on the windows as they are.")
@click.option(
    "--network/--no-network",
    default=True,
    help="Where fingerprints name the emitters, only export and the papers' methods need one.",
)
@options.tuning
@options.running
@options.compute
@options.cutting
@options.reading_labelled
@options.as_json
def train(
    sets: tuple[str],
    output: Path,
    no_augment: bool,
    settings: dict,
    run: dict,
    as_json: bool,
    **rest: Any,
) -> None:
    """Train on a labelled set.

    SET is a folder with a subfolder of recordings for each emitter, SigMF with labelled
    annotations, or a CSV manifest.
    """
    from .. import api

    with results.making(output, as_json) as deliver:
        outcome = api.train(
            sets, settings=settings | ({"augment": False} if no_augment else {}), **run, **rest
        )
        deliver(outcome)
