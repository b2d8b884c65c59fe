"""A Qt panel with the present emitter, each emitter's confidence, and the drift."""

import time
from typing import Any

import pmt
from gnuradio import gr
from PyQt5 import QtCore, QtWidgets

_QUIET_AFTER = 2.0  # seconds
_MOST_ROWS = 24


def _text(style: str = "") -> QtWidgets.QLabel:
    label = QtWidgets.QLabel()
    label.setTextFormat(QtCore.Qt.PlainText)  # emitters' names are never markup
    label.setStyleSheet(style)
    return label


class dashboard(gr.basic_block):
    """Messages only store the latest state. A timer on Qt's own thread draws it."""

    def __init__(self) -> None:
        super().__init__("dashboard", None, None)
        for port, handler in (("decisions", self.on_decision), ("status", self.on_status)):
            self.message_port_register_in(pmt.intern(port))
            self.set_msg_handler(pmt.intern(port), handler)
        self._decision: Any = pmt.PMT_NIL
        self._status: Any = pmt.PMT_NIL
        self._heard_at = 0.0
        self.widget = QtWidgets.QWidget()
        self.present, self.summary = _text("font-size: 28pt; font-weight: bold"), _text()
        self.drift = QtWidgets.QProgressBar()
        self.bars: dict[str, QtWidgets.QProgressBar] = {}
        self._emitters, footer = QtWidgets.QFormLayout(), QtWidgets.QFormLayout()
        footer.addRow("Drift", self.drift)
        column = QtWidgets.QVBoxLayout(self.widget)
        column.addWidget(self.present)
        column.addLayout(self._emitters)
        column.addStretch()
        column.addLayout(footer)
        column.addWidget(self.summary)
        self.widget.setMinimumWidth(340)
        self._timer = QtCore.QTimer(self.widget)
        self._timer.timeout.connect(self.redraw)
        self._timer.start(100)

    def on_decision(self, message: Any) -> None:
        self._decision, self._heard_at = message, time.monotonic()

    def on_status(self, message: Any) -> None:
        self._status = message

    def redraw(self) -> None:
        decision, status = map(pmt.to_python, (self._decision, self._status))
        quiet = time.monotonic() - self._heard_at > _QUIET_AFTER
        self.present.setText("quiet" if quiet else decision["emitter"] or "unknown")
        confidences = {} if quiet else decision["confidences"]
        for name in sorted(confidences.keys() - self.bars.keys())[: _MOST_ROWS - len(self.bars)]:
            label, self.bars[name] = _text(), QtWidgets.QProgressBar()
            label.setText(name)
            self._emitters.insertRow(sorted(self.bars).index(name), label, self.bars[name])
        for name, bar in self.bars.items():
            bar.setValue(round(100 * confidences.get(name, 0)))
        if status:
            self.drift.setValue(round(100 * status["drift"]))
            self.drift.setFormat("%p%: time to adapt" if status["drifting"] else "%p%")
            self.summary.setText(
                "Model {model}\n{windows:,} windows, {shed:,} shed; {lost:,} samples lost".format(
                    **status
                )
            )
