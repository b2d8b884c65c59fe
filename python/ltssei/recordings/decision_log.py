"""A JSON Lines file that decisions are added to."""

from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError, blaming
from ..files import append_whole
from ..progress import log


class DecisionLog:
    """With `live`, a full disk is reported, and lines are left out until there is room."""

    def __init__(self, path: str | Path, live: bool) -> None:
        with blaming(path, "cannot be written"):
            self._file = open(path, "ab", buffering=0)  # noqa: SIM115
        self._live, self._missed = live, 0

    def add(self, lines: Iterable[str]) -> None:
        content = "".join(f"{line}\n" for line in lines).encode()
        try:
            append_whole(self._file, content)
        except InputError as error:
            if not self._live:
                raise
            if not self._missed:
                log.error("%s. Identifying goes on, and the log resumes when it can.", error)
            self._missed += content.count(b"\n")
        else:
            self._report_gap()

    def _report_gap(self) -> None:
        if self._missed:
            log.warning("%s: lacks %d decision(s)", self._file.name, self._missed)
        self._missed = 0

    def close(self) -> None:
        self._report_gap()
        self._file.close()
