import math
from pathlib import Path

import click

from ..errors import InputError
from . import options


@click.command()
@click.argument("store", type=options.FILE)
@click.argument("name")
@click.option(
    "--from",
    "since",
    metavar="TIME",
    required=True,
    help="10m or 2h ago, or an ISO 8601 time (UTC).",
)
@click.option("--to", "until", metavar="TIME", help="Default: now.")
def label(store: Path, name: str, since: str, until: str | None) -> None:
    """Name the collected windows of a period.

    STORE is then a labelled set too, for train, enroll and adapt --labelled. Labelled windows no
    longer count against the collector's budget, and are never dropped.
    """
    from ..recordings.periods import label_period, parse_moment

    if not name.strip():
        raise InputError("the name is empty")
    count = label_period(
        store, name.strip(), parse_moment(since), parse_moment(until) if until else math.inf
    )
    if not count:
        raise InputError(
            f"{store}: holds no collected window from that period; `ltssei info` gives its own"
        )
    click.echo(f"Named {count} windows.")
