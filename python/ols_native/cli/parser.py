"""The commands and their options."""

import argparse
from typing import Any, NoReturn

from ..config import VERSION
from ..covariance import COVARIANCES, LONELY_RULES, METHODS
from ..errors import DataError

FORMATS = ("text", "json", "csv", "markdown", "latex", "html")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DataError.of("usage", problem=message, command=self.prog)


def _pair(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not COLUMN=VALUE")
    return column, value


def _degrees(text: str) -> str | float:
    return text if text in ("design", "residual") else float(text)


def _add_file(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "file", help="CSV, TSV, Parquet, SPSS, Stata, SAS or Excel; or a quoted glob"
    )
    command.add_argument("--format", choices=FORMATS, default="text")
    add = command.add_argument_group("reading the file").add_argument
    add("--sep", help="the separator, or 'tab' (default: worked out)")
    add("--decimal", help="the decimal mark, '.' or ',' (default: worked out)")
    add("--encoding", default="utf-8-sig", help="such as cp1252 (default: UTF-8)")
    repeated: dict[str, Any] = {"action": "append", "metavar": "TEXT"}
    add(
        "--na-values",
        **repeated,
        help="a cell that means missing, or COLUMN=CELL; repeat for more; '' keeps all the others",
    )
    add("--skip-rows", type=int, metavar="N", help="rows under the header that hold no data")
    add("--sheet", help="an Excel sheet's name, or its position from 0")
    add("--case", choices=("merge", "keep"), help="for levels that differ only in letter case")


def _add_model(command: argparse.ArgumentParser) -> None:
    command.add_argument("formula", help='such as "engagement ~ gender + age"')
    command.add_argument(
        "--plot", metavar="FILE", help="also draw the coefficients: .png, .svg or .pdf"
    )
    command.add_argument("--alpha", type=float, default=0.05, help="0.05 gives 95%% intervals")
    command.add_argument("--threads", type=int)
    add = command.add_argument_group("rows and levels").add_argument
    pairs: dict[str, Any] = {"type": _pair, "action": "append"}
    add("--reference", **pairs, metavar="COLUMN=LEVEL", help="a base level")
    add(
        "--subset",
        **pairs,
        metavar="COLUMN=VALUE",
        help="repeat for more values; for a range, 'COLUMN>=LOW' and 'COLUMN<=HIGH'",
    )
    add = command.add_argument_group("weights and robust errors").add_argument
    add("--weights", metavar="COLUMN", help="implies HC1 errors, unless --cov or a design is given")
    add("--freq", metavar="COLUMN", help="counts of identical rows")
    add("--cov", metavar="|".join(COVARIANCES))
    add("--cluster", action="append", metavar="COLUMN", help="give it twice for two-way clusters")
    add = command.add_argument_group("a stratified or clustered design").add_argument
    for option in ("strata", "psu", "fpc", "ssu", "fpc2"):
        add(f"--{option}", metavar="COLUMN")
    add("--lonely-psu", choices=LONELY_RULES, help="for a stratum with one PSU (default: fail)")
    add("--df", type=_degrees, help="design (default), residual, or a number")
    add = command.add_argument_group("replicate weights").add_argument
    add("--replicates", metavar="COLUMNS", help="names between commas, or a pattern such as 'rep*'")
    add("--method", choices=list(METHODS))
    add("--rho", type=float, help="for Fay's method")
    add("--scale", type=float)
    add("--rscales", type=lambda text: [float(part) for part in text.split(",")], metavar="A,B,...")
    add("--no-mse", dest="mse", action="store_const", const=False, help="centre on their mean")


def parser() -> argparse.ArgumentParser:
    root = _Parser(prog="ols-native", description="Fast, accurate least squares for surveys.")
    root.add_argument("--version", action="version", version=f"ols-native {VERSION}")
    commands = root.add_subparsers(dest="command", required=True)
    fit = commands.add_parser("fit", help="fit a formula to a file")
    _add_file(fit)
    _add_model(fit)
    _add_file(commands.add_parser("columns", help="list a file's columns and levels"))
    demo = commands.add_parser("demo", help="fit a synthetic survey, and time NumPy beside it")
    demo.add_argument("--rows", type=int, default=1_000_000)
    commands.add_parser("bench", help="time this machine against NumPy")
    return root
