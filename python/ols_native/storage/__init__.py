"""Pickles. state.py has today's format, and format1.py opens the one before it.

A pickle of format 1 imports modules that no longer exist. An ordinary import loads only the finder
below, which sends it to the migration.
"""

import re
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .. import _core

# These names can never be used again.
_RETIRED = re.compile(
    r"ols_native\.(formula\.(expressions|terms)|sources\.categories|variance(\.covariance)?"
    r"|model\.(blueprint|estimate|options|recipe|totals))"
)


def _stand_in(name: str) -> Any:
    if name[0].isupper() or name == "_restored":
        from .format1 import STAND_INS

        if name in STAND_INS:
            return STAND_INS[name]
    raise AttributeError(name)


class _Finder:
    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if _RETIRED.fullmatch(name) else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _stand_in


def redirect_format_1() -> None:
    sys.meta_path.append(_Finder())
    _Finder().exec_module(_core)
