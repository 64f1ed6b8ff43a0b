"""Times each contender, after checking its answer against ours, and prints a table of ratios."""

import collections
import time

import numpy as np
import pytest
from tabulate import tabulate

import machine

# For each race and contender: milliseconds, and the target for its time over ours.
RESULTS = collections.defaultdict(dict)
FIGURES = []
_ANSWERS = {}
_SECONDS_EACH = 0.7


@pytest.fixture
def timed(benchmark):
    def run(race, who, call, target=None, comparable=True):
        """The first contender of a race is ours. A peer may give only its last coefficients."""
        start = time.perf_counter()
        answer = call()
        once = time.perf_counter() - start
        if race not in _ANSWERS:
            _ANSWERS.clear()
            _ANSWERS[race] = answer
        elif comparable:
            np.testing.assert_allclose(answer, _ANSWERS[race][-len(answer) :], rtol=1e-5, atol=1e-8)
        # BLAS threads spin for a while after a call.
        time.sleep(0.3)
        benchmark.group = race
        if once < 2:
            benchmark.pedantic(
                call, rounds=int(np.clip(_SECONDS_EACH / once, 2 if once > 0.7 else 7, 3000))
            )
            once = min(once, benchmark.stats["min"])
        RESULTS[race][who] = 1e3 * once, target

    return run


@pytest.fixture
def report():
    """Records a figure that is not a race, with the most that it should be."""
    return lambda *row: FIGURES.append(row)


@pytest.fixture
def limit():
    def record(race, size, flops):
        RESULTS[race]["machine limit"] = 1e3 * max(np.divide([size, flops], machine.peaks())), None

    return record


def _verdict(met):
    return "met" if met else "MISSED"


def _ratio_rows():
    for race, entries in RESULTS.items():
        (_, (ours, _)), *others = entries.items()
        for who, (theirs, target) in others:
            if target is not None and target < 0:
                ratio = f"ours takes {ours / theirs:.2f}x"
                yield (
                    race,
                    ours,
                    who,
                    theirs,
                    ratio,
                    f"<= {-target}x",
                    _verdict(ours / theirs <= -target),
                )
            elif who == "machine limit":
                yield race, ours, who, theirs, f"ours takes {ours / theirs:.2f}x", "", ""
            else:
                aim = (
                    ("", "")
                    if target is None
                    else (f">= {target}x", _verdict(theirs / ours >= target))
                )
                yield race, ours, who, theirs, f"{theirs / ours:.2f}x faster", *aim


def _geometric_means():
    for order in "CF":
        tall = [
            e
            for race, e in RESULTS.items()
            if race.endswith(f" {order}") and e.get("numpy", (0, 0))[1] == 3
        ]
        if tall:
            mean = np.exp(np.mean([np.log(e["numpy"][0] / e["ours"][0]) for e in tall]))
            yield f"Tall, {order}: geometric mean {mean:.2f}x NumPy, >= 4x {_verdict(mean >= 4)}"


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    terminalreporter.section("ratios")
    write(machine.description())
    if RESULTS:
        headers = ["work", "ours ms", "against", "ms", "ratio", "target", ""]
        write(tabulate(_ratio_rows(), headers, floatfmt=".4g"))
    for line in _geometric_means():
        write(line)
    if FIGURES:
        rows = [(*row, "" if row[2] is None else _verdict(row[1] <= row[2])) for row in FIGURES]
        write(tabulate(rows, ["figure", "measured", "at most", ""], floatfmt=".4g"))
