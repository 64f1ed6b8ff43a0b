"""Runs a command. Output is complete before any of it is written."""

import os
import sys
import warnings
from collections.abc import Sequence

from ..errors import FitWarning, OlsError, with_flags
from ..markup import printable
from .parser import parser


def _report(kind: str, message: str) -> None:
    print(f"ols-native: {kind}: {printable(with_flags(message))}", file=sys.stderr)


def _run(arguments: Sequence[str] | None) -> str:
    options = parser().parse_args(arguments)
    if options.command in ("demo", "bench"):
        from . import demo

        return demo.demo(options.rows) if options.command == "demo" else demo.bench()
    from . import files

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FitWarning)
        if options.command == "columns":
            return files.columns(options)
        output, notes = files.fit(options)
    # A summary shows its own warnings, to whoever is looking at it.
    for note in notes if options.format != "text" or not sys.stdout.isatty() else ():
        _report("warning", note)
    return output


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        output = _run(arguments).rstrip("\n") + "\n"
        encoding = sys.stdout.encoding or "utf-8"
        sys.stdout.write(output.encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (OlsError, ImportError, OSError, MemoryError) as error:
        text = error.message if isinstance(error, OlsError) else str(error)
        _report("error", "out of memory" if isinstance(error, MemoryError) else text)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
