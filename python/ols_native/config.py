"""The build, and the choice of instruction set."""

import os

from . import _core

VERSION = "0.2.0"


def choose_instruction_set() -> None:
    if name := os.environ.get("OLS_NATIVE_ISA"):
        try:
            _core.use_instruction_set(name.lower())
        except ValueError as error:
            raise ValueError(f"OLS_NATIVE_ISA: {error}") from None


def show_config() -> None:
    """Print the version, the compiler, the instruction set in use and the default threads."""
    print(f"ols_native {VERSION}, built with {_core.COMPILER}")
    print(f"instruction set: {_core.instruction_set()} (of {', '.join(_core.instruction_sets())})")
    print(f"threads: {_core.default_threads()}")
