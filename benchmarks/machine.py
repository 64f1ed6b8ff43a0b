"""What the machine can do, and how much memory a call takes."""

import functools
import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import threadpoolctl

from ols_native import _core

_PEAK = """
import sys, time
def megabytes(field):
    return next(int(l.split()[1]) for l in open("/proc/self/status") if l.startswith(field)) / 1024
import numpy as np, ols_native as ols, workloads
exec(sys.argv[1])
open("/proc/self/clear_refs", "w").write("5")
before, start = megabytes("VmRSS"), time.perf_counter()
exec(sys.argv[2])
print(time.perf_counter() - start, megabytes("VmHWM"), megabytes("VmHWM") - before)
"""


@functools.cache
def peaks():
    """Bytes read a second, and flops a second, on all cores."""
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder) / "limits", Path(__file__).with_name("limits.cpp")
        flags = ["-std=c++20", "-O3", "-march=native", "-ffp-contract=fast", "-pthread"]
        subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", program], check=True)
        return tuple(
            map(float, subprocess.check_output([program, str(_core.default_threads())]).split())
        )


def in_a_new_process(setup, statement):
    """Seconds, the peak memory of the process in MB, and how much the statement added to it."""
    command = [sys.executable, "-c", _PEAK, setup, statement]
    return tuple(map(float, subprocess.check_output(command, cwd=Path(__file__).parent).split()))


def description():
    blas = {
        f"{p['internal_api']} {p.get('architecture')}"
        for p in threadpoolctl.threadpool_info()
        if p["user_api"] == "blas"
    }
    packages = ["numpy", "pandas", "polars", "statsmodels", "scikit-learn", "tabmat", "svy", "dask"]
    bandwidth, flops = peaks()
    return (
        f"ols_native: {_core.instruction_set()}, {_core.default_threads()} threads. "
        f"BLAS: {', '.join(blas)}. "
        f"Limits: {bandwidth / 1e9:.0f} GB/s, {flops / 1e9:.0f} GFLOP/s.\n"
        + ", ".join(f"{name} {version(name)}" for name in packages)
    )
