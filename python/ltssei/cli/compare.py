import json
from pathlib import Path
from typing import Any

import click

from ..settings import ARCHITECTURES
from . import options
from .results import printable


def _words(_: Any, __: Any, values: tuple[str, ...]) -> list[str]:
    return [word.strip() for value in values for word in value.split(",") if word.strip()]


@click.command()
@click.argument("experiment", type=options.FILE, required=False)
@click.option("--source", metavar="SET")
@click.option(
    "--target", metavar="PATH", multiple=True, help="Repeat it, with --truth, for several dates."
)
@click.option(
    "--truth",
    metavar="SET",
    multiple=True,
    help="Labelled recordings of the target's date, to score on.",
)
@click.option(
    "--methods",
    "--method",
    multiple=True,
    callback=_words,
    help="Methods, or the suites all (the default), table-4, table-5, table-6, ablation and sepbn.",
)
@click.option(
    "--seeds", "--seed", multiple=True, callback=_words, help="Such as 0,1,2. Default: 0."
)
@click.option(
    "--shares", multiple=True, callback=_words, help="Of the training windows, such as 0.1,0.5,1."
)
@click.option("--grid", metavar="KEY=A,B", multiple=True, help="A setting and the values to try.")
@click.option("--arch", type=click.Choice(ARCHITECTURES), help="Default: paper-a.")
@click.option(
    "--preset",
    type=click.Choice(["model-a", "model-b"]),
    help="Table 3's column. Default: model-a.",
)
@click.option(
    "-o", "--output", type=options.FILE, default="ltssei-compare", help="The folder for results."
)
@options.tuning
@options.compute
@options.cutting
@options.reading
@options.as_json
def compare(
    experiment: Path | None,
    source: str | None,
    target: tuple[str],
    truth: tuple[str],
    grid: tuple[str],
    preset: str | None,
    settings: dict,
    as_json: bool,
    **given: Any,
) -> None:
    """Run the papers' tables on your recordings.

    The protocol is the papers': joint training from scratch, no augmentation, Table 3's settings
    and an equal budget. That takes hours on a CPU; --arch default or --epochs makes it minutes.
    The same command resumes after an interruption. EXPERIMENT is a YAML file with these options.
    """
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from ..evaluation import compare as comparing
    from ..evaluation import tables
    from ..evaluation.experiment import Experiment, Pair, read_experiment

    fields = read_experiment(experiment) if experiment else {}
    if source or target or truth or not fields.get("pairs"):
        if not (source and target and len(target) == len(truth)):
            raise click.UsageError(
                "give --source, and a --truth for each --target; or an experiment file"
            )
        fields["pairs"] = [Pair(source, *pair) for pair in zip(target, truth, strict=True)]
    fields |= {
        key: value for key in ("methods", "seeds", "shares", "arch") if (value := given.pop(key))
    }
    fields["settings"] = (
        fields.get("settings", {}) | ({"preset": preset} if preset else {}) | settings
    )
    fields["grid"] = fields.get("grid", {}) | {
        term.partition("=")[0]: term.partition("=")[2].split(",") for term in grid
    }
    comparison = comparing.compare(Experiment(**fields), **given)
    if as_json:
        click.echo(json.dumps(comparison.as_dict()))
        return
    header, *rows = tables.comparison_table(comparison.rows())
    table = Table(*header, box=None)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=400).print(table)
    click.echo("\n".join(map(printable, tables.protocol_notes(comparison.rows()))))
    click.echo(f"Wrote results.csv, results.json and report.html in {given['output']}.")
