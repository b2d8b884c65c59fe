from pathlib import Path

import click

from ..errors import InputError
from ..files import write_atomically
from . import options, results


@click.command()
@click.argument("model", type=options.FILE)
def rollback(model: Path) -> None:
    """Go back to the model that this file held before.

    A running flowgraph that serves MODEL follows. Run it again to undo it.
    """
    from ..model.file import load_model

    earlier = results.previous(model)
    if not earlier.is_file():
        raise InputError(f"{model}: no command has replaced it, so there is no {earlier.name}")
    restored, content = load_model(earlier), earlier.read_bytes()
    replaced = model.read_bytes() if model.is_file() else content
    write_atomically(model, content)
    write_atomically(earlier, replaced)
    click.echo(f"{model} is model {restored.id} again.")
