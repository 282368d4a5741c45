"""`pgm compile` reaches every kernel, so that no later run waits for the compiler."""

import json
import subprocess
import sys
from pathlib import Path

import pgm
from pgm.cli import main

SCRIPT = """
import gc, importlib, json, pkgutil
import pgm.cli, pgm.kernels
from pgm.kernels.jit import Kernel

for module in pkgutil.walk_packages(pgm.kernels.__path__, "pgm.kernels."):
    importlib.import_module(module.name)
assert pgm.cli.main(["compile"]) == 0
kernels = [each for each in gc.get_objects() if Kernel in type(each).__mro__]
print(json.dumps({f"{k.__module__}.{k.__name__}": k.compiled.is_loaded for k in kernels}))
"""


def test_every_kernel_is_compiled():
    root = Path(pgm.__file__).parents[1]
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    loaded = json.loads(done.stdout.splitlines()[-1])
    assert len(loaded) > 30
    assert [name for name in loaded if not loaded[name]] == []


def test_a_misspelt_part_is_named(capsys):
    assert main(["compile", "hmms"]) == 2
    assert "Did you mean 'hmm'?" in capsys.readouterr().err
