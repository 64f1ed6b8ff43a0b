"""Threads, forks, signals, memory and imports."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

import ols_native as ols

SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")
measures_memory = pytest.mark.skipif(
    SANITIZED or sys.platform != "linux", reason="needs plain glibc"
)
PRELUDE = """
import os, sys, numpy as np, ols_native as ols
rng = np.random.default_rng(0)
def megabytes(field):
    return next(int(l.split()[1]) for l in open("/proc/self/status") if l.startswith(field)) / 1024
def peak_during(call):
    open("/proc/self/clear_refs", "w").write("5")
    before = megabytes("VmRSS")
    call()
    return megabytes("VmHWM") - before
"""


def output_of(program, status=0, **environment):
    """Standard output; or standard error, if the program is meant to fail."""
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=600, env=os.environ | environment
    )
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout.strip()


def test_fit_fork_fit():
    program = """
        X, y = rng.standard_normal((400_000, 5)), rng.standard_normal(400_000)
        before = ols.fit(X, y, threads=2).params
        if (child := os.fork()) == 0:
            os._exit(int((ols.fit(X, y, threads=2).params != before).any()))
        print(os.waitpid(child, 0)[1])
    """
    assert output_of(program) == "0"


def test_fits_from_several_threads(rng):
    X, y = rng.standard_normal((100_000, 8)), rng.standard_normal(100_000)
    with ThreadPoolExecutor(6) as pool:
        answers = set(pool.map(lambda _: ols.fit(X, y, cov="HC2").bse.tobytes(), range(24)))
    assert answers == {ols.fit(X, y, cov="HC2").bse.tobytes()}


def test_ctrl_c_stops_a_fit_that_would_take_days():
    program = """
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        try:
            ols.fit(np.broadcast_to(np.arange(50.0), (10**13, 50)), np.broadcast_to(1.0, 10**13))
        except KeyboardInterrupt:
            print("stopped")
    """
    assert output_of(program) == "stopped"


@measures_memory
def test_nothing_is_copied():
    program = """
        X, y = rng.standard_normal((2_000_000, 20), np.float32), rng.standard_normal(2_000_000)
        data = {"y": y, "a": X[:, 0], "b": X[:, 1] > 0, "c": rng.integers(0, 50, len(y), np.int8)}
        print(max(
            peak_during(lambda: ols.fit(X, y).bse),
            peak_during(lambda: ols.fit(X[::-1], y, cov="HC3").bse),
            peak_during(lambda: ols.lm("y ~ a * b + C(c) + I(a^2)", data, cov="HC1").bse),
        ))
    """
    assert float(output_of(program)) < 8


@measures_memory
def test_running_out_of_memory_is_a_memory_error():
    program = """
        import resource
        X, y = np.broadcast_to(np.arange(9000.0), (20_000, 9000)), rng.standard_normal(20_000)
        limit = int((megabytes("VmSize") + 1500) * 2**20)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        try:
            ols.fit(X, y)
        except MemoryError:
            print(ols.fit(y[1:], y[:-1]).rank)
    """
    assert output_of(program) == "2"


@measures_memory
def test_ten_thousand_mixed_fits_leak_nothing():
    program = """
        from concurrent.futures import ThreadPoolExecutor
        data = {name: rng.uniform(1, 2, 3000) for name in "yxwpq"}
        data |= {"g": rng.choice(list("abcde"), 3000), "psu": rng.integers(0, 40, 3000)}
        dataset = ols.Dataset(data, design=ols.Design("w", psu="psu"))
        def refused():
            try:
                ols.fit(data["x"] * np.inf, data["y"])
            except ols.DataError:
                pass
        jobs = [
            lambda: ols.fit(data["x"], data["y"]).resid,
            lambda: ols.lm("y ~ g * x", data, cov="HC3").predict(data),
            lambda: dataset.fit("y", ["g", "x"]).cov_params(),
            lambda: dataset.lm("y ~ g", design=ols.ReplicateDesign("w", ["p", "q"], "brr")).bse,
            refused,
        ]
        def work(count):
            for at in range(count):
                jobs[at % 5]()
        def batch(count):
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(work, [count // 4] * 4))
            return megabytes("VmRSS")
        print(-batch(2000) + batch(10_000))
    """
    assert float(output_of(program)) < 2


def test_a_fit_loads_no_heavy_library():
    program = """
        ols.lm("y ~ g", {"y": [1, 2, 4, 3], "g": list("abab")}, cov="HC1").bse
        print({"scipy", "pandas", "polars", "tabulate", "matplotlib", "tomllib"} & set(sys.modules))
    """
    assert output_of(program) == "set()"


def test_only_an_old_pickle_loads_the_migration():
    program = """
        import pickle
        pickle.loads(pickle.dumps(ols.fit([1, 2, 4], [1, 3, 4])))
        print("ols_native.storage.format1" in sys.modules)
    """
    assert output_of(program) == "False"


def test_a_missing_extra_names_its_install_command():
    program = """
        sys.modules["polars"] = None
        ols.lm("y ~ x", "survey.csv")
    """
    assert 'pip install ".[files]"' in output_of(program, 1)


def test_the_environment_chooses_the_instruction_set_and_threads():
    shown = output_of("ols.show_config()", OLS_NATIVE_ISA="baseline", OMP_NUM_THREADS="1")
    assert "instruction set: baseline" in shown
    assert "threads: 1" in shown
    assert "no instruction set 'mmx'" in output_of("", 1, OLS_NATIVE_ISA="mmx")


@pytest.mark.parametrize("fit", ["ols.fit(X, y, cov='HC3')", "ols.lm('y ~ g', {'y': y, 'g': g})"])
def test_the_program_ends_while_a_daemon_thread_fits(fit):
    program = f"""
        import threading, time
        X, y = rng.normal(size=(50_000, 9)), rng.normal(size=50_000)
        g = rng.choice(list("ab"), 50_000)
        def work():
            while True:
                {fit}
        {fit}
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
        print("done")
    """
    assert output_of(program) == "done"


def test_a_file_in_a_forked_child_is_an_error_and_no_hang(tmp_path):
    (path := tmp_path / "s.csv").write_text("y,x\n1,2\n3,5\n4,4\n")
    program = f"""
        ols.lm("y ~ x", {str(path)!r})
        if (child := os.fork()) == 0:
            try:
                ols.lm("y ~ x", {str(path)!r})
            except ols.OlsError as error:
                os._exit(7 * ("spawn" in str(error)))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert output_of(program) == "7"


def test_a_parquet_file_that_shrinks_while_it_is_read(tmp_path):
    program = f"""
        import polars as pl, threading
        path = {str(tmp_path / "s.parquet")!r}
        frame = pl.DataFrame(rng.normal(size=(400_000, 2)), ["y", "x"])
        for delay in range(12):
            frame.write_parquet(path)
            (cut := threading.Timer(delay / 2000, os.truncate, [path, 1000])).start()
            try:
                ols.lm("y ~ x", path)
            except ols.DataError:
                pass
            cut.join()
        print("alive")
    """
    assert output_of(program) == "alive"


@measures_memory
def test_a_transposed_matrix_is_refused_before_the_sums():
    program = """
        X = rng.normal(size=(10, 9999))
        def fit():
            try:
                ols.fit(X, X[:, 0])
            except ols.DataError as error:
                assert "transposed" in str(error)
        print(peak_during(fit))
    """
    assert float(output_of(program)) < 50


@measures_memory
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_fit_keeps_only_its_own_columns_alive(library):
    program = f"""
        import gc, {library}
        columns = {{f"c{{j}}": rng.normal(size=500_000) for j in range(50)}}
        fit = ols.lm("c0 ~ c1", frame := {library}.DataFrame(columns))
        expected = ols.fit(columns["c1"].copy(), columns["c0"].copy()).resid
        before = megabytes("VmRSS")
        del frame, columns
        gc.collect()
        assert np.allclose(fit.resid, expected)
        print(before - megabytes("VmRSS"))
    """
    assert float(output_of(program)) > (340 if library == "pandas" else 160)


@measures_memory
def test_the_json_of_many_levels_is_small():
    program = """
        import scipy.sparse, scipy.stats
        y, x = rng.normal(size=(2, 100_000))
        data = {"y": y, "x": x, "g": rng.integers(0, 9000, 100_000)}
        fit = ols.Dataset(data, categorical=["g"], max_coefficients=10_000).fit("y", ["g", "x"])
        print(peak_during(fit.to_dict))
    """
    assert float(output_of(program)) < 100
