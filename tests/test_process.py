"""The compile policy, and what the surrounding process may do to it."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import pgm
from pgm.kernels import jit
from pgm.kernels.threads import spread
from pgm.memory import cgroup_limits

ROOT = Path(__file__).parents[1]
TOTAL = """
import numpy as np
from pgm.kernels.jit import kernel, subroutine

@subroutine
def twice(x):
    return 2 * x

@kernel
def total(values):
    found = 0.0
    for value in values:
        found += twice(value)
    return found

def answer(work=1e9):
    return total(work)(np.arange(4.0))
"""


@pytest.fixture
def run(tmp_path):
    """Run a script in a new process that has an empty cache, and return what it prints."""
    (tmp_path / "total.py").write_text(TOTAL)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA", "PGM"))}
    inherited["PYTHONPATH"] = os.pathsep.join([str(ROOT), str(tmp_path)])
    inherited["NUMBA_CACHE_DIR"] = str(tmp_path / "cache")

    def run(script, **variables):
        command = [sys.executable, "-c", textwrap.dedent(script)]
        done = subprocess.run(command, env=inherited | variables, capture_output=True, text=True)
        assert not done.stderr
        return done.stdout.split()

    return run


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_truncated_cache_is_replaced(run, tmp_path, pattern):
    assert run("from total import *; print(answer())") == ["12.0"]
    [cached] = (tmp_path / "cache").rglob(pattern)
    cached.write_bytes(cached.read_bytes()[:40])
    assert run("from total import *; print(answer())") == ["12.0"]
    assert cached.stat().st_size > 40


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_cache_that_cannot_be_written_is_done_without(run):
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
        from total import *
        print(answer())
    """
    assert run(script, PYTHONDONTWRITEBYTECODE="1") == ["12.0"]


def test_numba_can_be_switched_off(run):
    script = (
        "import pgm; print(pgm.gallery.umbrella_world().smooth([True] * 2).iloc[0, 0].round(3))"
    )
    assert run(script, NUMBA_DISABLE_JIT="1", PGM_COMPILE="always") == ["0.883"]


def test_ctrl_c_during_the_import_of_numba_leaves_it_whole(run):
    script = """
        import signal, sys
        from total import *

        def interrupt(event, arguments):
            if event == "import" and arguments[0] == "numba.core.typing":
                signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(interrupt)
        try:
            answer()
        except KeyboardInterrupt:
            print("interrupted", answer())
    """
    assert run(script) == ["interrupted", "12.0"]


def test_work_goes_on_after_the_main_thread_has_ended(run):
    script = """
        import threading
        from pgm.kernels.threads import spread
        from total import *

        def late():
            threading.main_thread().join()
            print(*spread(lambda _: answer(), range(2)))

        threading.Thread(target=late).start()
    """
    assert run(script, PGM_THREADS="2") == ["12.0", "12.0"]


@pytest.mark.parametrize("variables", [{}, {"NUMBA_CACHE_DIR": ""}])
def test_a_kernel_is_compiled_or_loaded_only_when_that_pays(run, tmp_path, variables):
    script = """
        import sys
        from pgm.kernels.jit import Accelerator
        from total import *

        total.compile_seconds = 5
        job = Accelerator("totals", total)
        print(job.pays(0.1), job.pays(2), "numba" in sys.modules, job.pays(6), answer(1))
    """
    uncached = ["False", "False", "False", "True", "12.0"]
    assert run(script, **variables) == uncached
    assert run(script, **variables) == ["False", "True", "True", "True", "12.0"]
    os.utime(tmp_path / "total.py", (1e9, 1e9))
    assert run(script, **variables) == uncached


def test_time_spent_without_a_kernel_adds_up(monkeypatch):
    clock = iter(range(100))
    monkeypatch.setattr(jit, "perf_counter", lambda: next(clock))
    job = jit.Accelerator("nothing", jit.kernel(compile_seconds=3)(lambda: np.e))
    with jit.compilation("auto"):
        tiers = [job.choose(lambda: "plain", lambda: "compiled", 0.001)() for _ in range(5)]
    assert tiers == ["plain"] * 3 + ["compiled"] * 2


def test_a_compilation_says_so_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    job = jit.Accelerator("the sums", jit.kernel(compile_seconds=3)(lambda: np.pi))
    with jit.compilation("auto"):
        assert job.pays(4)
        assert job.pays(4)
    assert capsys.readouterr().err.count("compiling the sums, which takes about 3 s") == 1


def test_misspelt_settings_are_named(monkeypatch):
    monkeypatch.setenv("PGM_THREADS", "auto")
    with pytest.raises(pgm.PGMError, match="PGM_THREADS is a whole number, not 'auto'"):
        spread(abs, [1, 2])
    with jit.compilation("yes"), pytest.raises(pgm.PGMError, match="PGM_COMPILE"):
        jit.Accelerator("nothing").pays(1)


@pytest.mark.parametrize("limit", [True, [1], "2 gigs", 0, np.nan])
def test_a_memory_limit_is_a_size(limit):
    with pytest.raises(pgm.ModelError, match="number of bytes"):
        pgm.set_memory_limit(limit)


@pytest.mark.parametrize(
    ("membership", "folder", "name"),
    [
        ("0::/slurm/job_7/step_0\n", "", "memory.max"),
        ("5:cpu:/\n4:memory:/slurm/job_7/step_0\n", "memory", "memory.limit_in_bytes"),
    ],
)
def test_the_limit_of_an_enclosing_control_group_is_seen(tmp_path, membership, folder, name):
    step = tmp_path / folder / "slurm" / "job_7" / "step_0"
    step.mkdir(parents=True)
    (step / name).write_text("max\n")
    (step.parent / name).write_text("4000000000\n")
    (tmp_path / "cgroup").write_text(membership)
    assert cgroup_limits(tmp_path / "cgroup", tmp_path) == [4_000_000_000]
