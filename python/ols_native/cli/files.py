"""The commands that read a file."""

import fnmatch
import io
import json
import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..api.result import Fit
from ..api.tables import lm
from ..errors import DataError, quoted, require
from ..formula.terms import mentioned_columns
from ..sources.files.scan import Scan, scan
from ..sources.inventory import inventory
from ..sources.open import open_source
from ..variance.design import Design, ReplicateDesign
from .messages import with_flags

_PAGE = (
    '<!DOCTYPE html>\n<meta charset="utf-8">\n<title>ols-native</title>\n'
    '<body style="font-family: sans-serif">\n{}\n</body>'
)
_PICTURES = ("png", "svg", "pdf")


def _scan(options: Namespace) -> Scan:
    return scan(
        options.file,
        sep="\t" if options.sep in ("tab", "\\t") else options.sep,
        decimal=options.decimal,
        encoding=options.encoding,
        na_values=options.na_values,
        sheet=options.sheet,
        case=options.case,
    )._replace(progress=sys.stderr.isatty())


def _given(options: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _replicate_names(options: Namespace) -> list[str]:
    if not any(symbol in options.replicates for symbol in "*?["):
        return [name.strip() for name in options.replicates.split(",")]
    source = open_source(_scan(options))
    source.require([*mentioned_columns(options.formula), options.weights])
    pattern = options.replicates.casefold()
    return [
        name
        for name in source.others([options.weights])
        if fnmatch.fnmatchcase(name.casefold(), pattern)
    ]


def _design(options: Namespace) -> Design | ReplicateDesign | None:
    staged = _given(options, "strata", "psu", "fpc", "ssu", "fpc2", "lonely_psu")
    replicated = _given(options, "rho", "scale", "rscales", "mse")
    df = _given(options, "df")
    if not replicated and not _given(options, "replicates", "method"):
        return Design(options.weights, **staged, **df) if staged or df else None
    if staged:
        raise DataError(
            f"--{next(iter(staged))} and replicate weights contradict each other. Give one."
        )
    if None in (options.weights, options.replicates, options.method):
        raise DataError("Replicate weights need --weights, --replicates and --method.")
    return ReplicateDesign(
        options.weights, _replicate_names(options), options.method, **replicated, **df
    )


def _picture_format(path: Path) -> str:
    if path.suffix[1:].lower() not in _PICTURES:
        raise DataError(
            f"--plot needs a name that ends in .png, .svg or .pdf, not {quoted(path.name)}."
        )
    if not path.parent.is_dir():
        raise DataError(f"--plot: there is no folder {quoted(str(path.parent))}.")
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
    design, subset = _design(options), dict[str, list[str]]()
    for column, value in options.subset or ():
        subset.setdefault(column, []).append(value)
    result = lm(
        options.formula,
        _scan(options),
        reference=dict(options.reference or ()),
        subset=subset,
        weights=options.weights if design is None else None,
        design=design,
        **_given(options, "freq", "cov", "cluster", "threads"),
    )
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
