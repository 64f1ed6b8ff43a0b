"""Coverage-guided fuzzing with atheris: python tests/fuzz.py formula|header [libFuzzer options].

Any input must give a result or one of our errors. Keep what this finds as a test.
"""

import contextlib
import sys
import tempfile
import warnings
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["ols_native"]):
    import ols_native as ols
    import ols_native.sources.files.source

RANDOM = np.random.default_rng(0)
DATA = {name: RANDOM.uniform(1, 2, 40) for name in "xyz"} | {"g": list("abcd") * 10}
FORMULA_WORDS = [*"xyzg+-*:^/(),.012`~ ", "I(", "C(", "log(", "scale(", "powers(", "1e400", "**"]
FILE_WORDS = [
    *'yxY,;\t|"\n\r 12.-\ufeffé',
    "y,x\n",
    "y;x\r\n",
    "1,2\n",
    "3,5;4\n",
    "NA",
    "1.234",
    "true",
]


def spelled(data, words):
    """Most bytes pick a word of the language; the rest stand for themselves."""
    return "".join(words[byte % len(words)] if byte < 224 else chr(byte - 224) for byte in data)


def formula(data):
    with contextlib.suppress(ols.OlsError):
        ols.lm(("y ~ " if len(data) % 4 else "") + spelled(data, FORMULA_WORDS), DATA)


def header(data):
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(ols.OlsError):
        (path := Path(folder) / "survey.csv").write_bytes(spelled(data, FILE_WORDS).encode())
        ols.lm("y ~ x", path) if len(data) % 2 else ols.Dataset(path).describe()


if __name__ == "__main__":
    warnings.simplefilter("ignore", ols.FitWarning)
    atheris.Setup([sys.argv[0], *sys.argv[2:]], {"formula": formula, "header": header}[sys.argv[1]])
    atheris.Fuzz()
