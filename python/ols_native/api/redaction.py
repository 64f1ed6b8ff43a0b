"""Messages for strangers, which quote no value that few respondents have."""

from typing import Any

import numpy as np

from ..errors import DataError, Message, message, suggestion
from ..sources import EncodedTable, label_of

# In these, `value` is what the request asked for, and `hint` offers the data's values.
_ASKED = "subset_value_absent", "reference_absent", "compared_value_absent"
_OWN_VALUE = (*_ASKED, "subset_of_numbers", "several_spellings")
_QUOTED = "value", "example", "odd", "cell", "cells", "first", "second", "spellings"
_HIDDEN = "(a rare value)"


class _Hidden(str):
    def __format__(self, form: str) -> str:
        return str(self)


def _common(table: EncodedTable, name: str, least: int) -> list[str]:
    try:
        codes, levels = table.chunk.keys(name)
    except (DataError, KeyError):
        return []
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    return levels.only(counts >= least).labels()


def without_rare_values(text: Message, table: EncodedTable, least: int) -> Message:
    if not text.fields or not isinstance(name := text.fields.get("name"), str):
        return text
    fields = dict(text.fields)
    quoted = (fields.keys() & _QUOTED) - ({"value"} if text.code in _OWN_VALUE else set())
    if not (quoted or text.code in _ASKED):
        return text
    common = _common(table, name, least)

    def shown(value: Any) -> Any:
        if isinstance(value, list):
            return list(dict.fromkeys(map(shown, value)))
        return value if label_of(value) in common else _Hidden(_HIDDEN)

    fields |= {key: shown(fields[key]) for key in quoted}
    if text.code in _ASKED:
        fields["hint"] = suggestion(fields["value"], [c for c in common if c != fields["value"]])
    return message(text.code, **fields)
