"""The commands that read a file."""

import io
import json
import math
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..api.tables import lm
from ..covariance import Design, ReplicateDesign, is_pattern
from ..errors import DataError, Option, require, with_flags
from ..result import Fit
from ..sources import MissingCodes, Scan, inventory, number_in, open_source, scan

_PAGE = (
    '<!DOCTYPE html>\n<meta charset="utf-8">\n<title>ols-native</title>\n'
    '<body style="font-family: sans-serif">\n{}\n</body>'
)
_PICTURES = ("png", "svg", "pdf")


def _scan(options: Namespace) -> Scan:
    sep = "\t" if options.sep in ("tab", "\\t") else options.sep
    given = _given(options, "decimal", "encoding", "sheet", "case", "skip_rows")
    pairs = [text.partition("=") for text in options.na_values or ()]
    own = tuple((name, (code.strip(),)) for name, equals, code in pairs if name and equals)
    others = tuple("".join(pair).strip() for pair in pairs if not (pair[0] and pair[1]))
    given["na_values"] = MissingCodes(others, own)
    return scan(options.file, sep=sep, **given)._replace(progress=sys.stderr.isatty())


def _subset(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    values, ranges = dict[str, list[str]](), dict[str, dict[str, float]]()
    for column, value in pairs:
        if end := {">": "min", "<": "max"}.get(column[-1:]):
            if math.isnan(number := number_in(value)):
                raise DataError.of("bad_range", text=f"{column}={value}")
            ranges.setdefault(column[:-1].strip(), {})[end] = number
        else:
            values.setdefault(column, []).append(value)
    for column in values.keys() & ranges.keys():
        raise DataError.of("values_and_range", name=column)
    return {**values, **ranges}


def _given(options: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _design(options: Namespace) -> Design | ReplicateDesign | None:
    staged = _given(options, "strata", "psu", "fpc", "ssu", "fpc2", "lonely_psu")
    replicated = _given(options, "rho", "scale", "rscales", "mse")
    df = _given(options, "df")
    if not replicated and not _given(options, "replicates", "method"):
        return Design(options.weights, **staged, **df) if staged or df else None
    if staged:
        raise DataError.of("stages_and_replicates", option=Option(next(iter(staged))))
    if None in (options.weights, options.replicates, options.method):
        raise DataError.of("replicate_flags")
    names = [name.strip() for name in options.replicates.split(",")]
    return ReplicateDesign(
        options.weights,
        options.replicates if is_pattern(options.replicates) else names,
        options.method,
        **replicated,
        **df,
    )


def _picture_format(path: Path) -> str:
    if path.suffix[1:].lower() not in _PICTURES:
        raise DataError.of("plot_ending", name=path.name)
    if not path.parent.is_dir():
        raise DataError.of("plot_folder", folder=str(path.parent))
    require("matplotlib", "plot").use("agg")
    return path.suffix[1:].lower()


def _draw(result: Fit, path: Path, form: str, alpha: float) -> None:
    result.plot_coefficients(alpha=alpha).savefig(picture := io.BytesIO(), format=form, dpi=150)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_bytes(picture.getvalue())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _rendered(shown: Any, form: str) -> str:
    text: str = getattr(shown, f"to_{form}")()
    return _PAGE.format(text) if form == "html" else text


def fit(options: Namespace) -> tuple[str, tuple[str, ...]]:
    picture = options.plot and _picture_format(Path(options.plot))
    design, subset = _design(options), _subset(options.subset or [])
    given = _given(options, "freq", "cov", "cluster", "threads", *["weights"] * (design is None))
    given |= {"reference": dict(options.reference or ()), "subset": subset, "design": design}
    result = lm(options.formula, _scan(options), **given)
    if options.format == "json":
        output = json.dumps(result.to_dict(options.alpha), indent=2, allow_nan=False)
    else:
        show = result.tidy if options.format == "csv" else result.summary
        output = _rendered(show(options.alpha), options.format)
    if picture:
        _draw(result, Path(options.plot), picture, options.alpha)
    return output, result.warnings


def columns(options: Namespace) -> str:
    table = inventory(open_source(_scan(options)))
    table.notes = tuple(map(with_flags, table.notes))
    if options.format == "json":
        return json.dumps({"columns": table.to_dicts(), "notes": table.notes}, indent=2)
    return _rendered(table, options.format)
