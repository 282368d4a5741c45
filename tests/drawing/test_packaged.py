"""Pictures from a frozen app, and from a package in a zip."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import pgm
from tests.drawing.reading import Picture


@pytest.fixture(params=["frozen", "embedded", "unknown"])
def no_interpreter(request, monkeypatch, tmp_path):
    if request.param == "frozen":
        monkeypatch.setattr(sys, "frozen", True, raising=False)
    elif request.param == "embedded":
        (tmp_path / "editor").touch()
        monkeypatch.setattr(sys, "executable", str(tmp_path / "editor"))
    else:
        monkeypatch.setattr(sys, "executable", None)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *_, **__: pytest.fail("The app was relaunched.")
    )


@pytest.mark.usefixtures("no_interpreter")
def test_an_app_with_no_python_to_start_draws_by_itself(tmp_path):
    diagrams = [pgm.DAG(f"A{n} -> B{n}").draw(tmp_path / f"{n}.png") for n in range(3)]
    assert (tmp_path / "0.png").read_bytes().startswith(b"\x89PNG")
    with ThreadPoolExecutor(3) as pool:
        names = [picture.names for picture in pool.map(Picture, diagrams)]
    assert names == [[f"A{n}", f"B{n}"] for n in range(3)]
    with pytest.raises(pgm.FormatError, match="could not draw"):
        pgm.DAG("A").draw(tmp_path / "a.svg", graph_attr={"layout": "nonesuch"})


def test_the_package_draws_from_a_zip_with_its_own_font(tmp_path):
    source = tmp_path / "source"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(pgm.__file__).parent, source / "pgm", ignore=ignored)
    archive = shutil.make_archive(str(tmp_path / "app"), "zip", source)
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    script = """
import pgm
assert "app.zip" in pgm.__file__
for name in ("bad", "dab"):
    pgm.DAG(name).draw(f"{name}.png")
"""
    settings = {"PYTHONPATH": archive, "FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | settings, cwd=tmp_path, check=True
    )
    assert (tmp_path / "bad.png").read_bytes() != (tmp_path / "dab.png").read_bytes()
