"""PMT dictionaries of plain values."""

from typing import Any

import pmt

_KINDS = {str: pmt.intern, float: pmt.from_double, int: pmt.from_long, bool: pmt.from_bool}


def to_message(values: dict[str, Any]) -> Any:
    message = pmt.make_dict()
    for key, value in values.items():
        item = pmt.PMT_NIL if value is None else _KINDS.get(type(value), to_message)(value)
        message = pmt.dict_add(message, pmt.intern(key), item)
    return message


def from_message(message: Any) -> Any:
    """The plain value. GRC's buttons and strobes send a (name, value) pair, of which the value."""
    if pmt.is_pair(message) and pmt.is_symbol(pmt.car(message)):
        message = pmt.cdr(message)
    return pmt.to_python(message)
