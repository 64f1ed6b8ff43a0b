"""Messages name the library's options, and on the command line those are flags."""

import re
from typing import Any

_AS_FLAGS: list[tuple[str, Any]] = [
    (r"na_values=\[\]", "--na-values ''"),
    (r"(?<=na_values=)\[([^\]]*)\]", lambda found: found[1].replace(", ", " --na-values ")),
    (r"\bna_values=", "--na-values "),
    (r"\b(decimal|encoding|case|cov)=('[^']*')", r"--\1 \2"),
    (r"\b(na_values|sep|sheet|lonely_psu)\b(?= (in|to) )", r"--\1"),
    (r"--(na|lonely)_", r"--\1-"),
    (r"\b(subset|reference)=(?=[ ,.])", r"--\1"),
    (r" (in|to) ols\.scan|, or list it in a Dataset's categorical=", ""),
    (r"In ols\.scan, pass", "Pass"),
]


def with_flags(text: str) -> str:
    for pattern, flag in _AS_FLAGS:
        text = re.sub(pattern, flag, text)
    return text
