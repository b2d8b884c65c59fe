"""The commands. Each module imports what it needs only when it runs, so --help is quick."""

import importlib
import logging
import os
import signal
import sys

import click

from .. import __version__
from ..errors import InputError
from ..installation import explain
from ..progress import log

_COMMANDS = (
    "train",
    "identify",
    "adapt",
    "evaluate",
    "enroll",
    "live",
    "capture",
    "label",
    "rollback",
    "compare",
    "info",
    "simulate",
    "export",
    "grc",
)
_CONTEXT = {"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True}


class _Commands(click.Group):
    def list_commands(self, _: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, _: click.Context | None, name: str) -> click.Command | None:
        return (
            getattr(importlib.import_module(f".{name}", __package__), name)
            if name in _COMMANDS
            else None
        )


@click.group(cls=_Commands)
@click.version_option(__version__, prog_name="ltssei")
def ltssei() -> None:
    """Names a transmitter by its hardware fingerprint, and adapts without labels."""


class _Stderr(logging.Handler):
    """Looks sys.stderr up each time, since a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "" if record.levelno <= logging.INFO else f"{record.levelname.lower()}: "
        print(prefix + record.getMessage(), file=sys.stderr)


def _run(command: click.Command, name: str) -> None:
    # GNU Radio logs to stdout, where the results go.
    os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")
    os.environ.setdefault("GR_CONF_LOG_LOG_LEVEL", "error")
    # NumPy's idle BLAS threads spin, taking cores from torch and the flowgraph.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    log.addHandler(_Stderr())
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    log.propagate = False
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        command.main(prog_name=name, **_CONTEXT)  # type: ignore[call-overload]
    except InputError as error:
        log.error("%s", error)
        sys.exit(2)
    except ImportError as error:
        log.error("%s", explain(error))
        sys.exit(1)


def main() -> None:
    _run(ltssei, "ltssei")


def adapt_main() -> None:
    from .adapt import adapt

    _run(adapt, "ltssei-adapt")
