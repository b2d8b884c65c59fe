"""Says when what is heard has moved away from what the model was fitted on. Needs no labels."""

from collections import deque
from collections.abc import Iterable

from .decisions import Decision

_MEMORY, _FEWEST = 128, 10  # decisions
_RAISE_AT, _CLEAR_AT = 0.5, 0.25


class DriftMonitor:
    """Tracks the share of recent decisions that lie beyond the model's fitted gallery."""

    def __init__(self) -> None:
        self._recent: deque[bool] = deque(maxlen=_MEMORY)
        self.level = 0.0
        self.alarm = False

    def update(self, decisions: Iterable[Decision]) -> bool:
        """Returns whether the alarm has changed."""
        self._recent.extend(one.drift > 1 for one in decisions if one.drift is not None)
        before = self.alarm
        if len(self._recent) >= _FEWEST:
            self.level = sum(self._recent) / len(self._recent)
            self.alarm = self.level > (_CLEAR_AT if self.alarm else _RAISE_AT)
        return self.alarm != before
