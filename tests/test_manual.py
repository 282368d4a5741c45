"""Every example and every snippet in the docs runs, and prints what the page says."""

import itertools
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import pgm
from tests.formats.samples import every_kind

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SAMPLES = {name: getattr(pgm.gallery, name) for name in pgm.gallery.__all__ if name.islower()}
SAMPLES["state_space"] = lambda: pgm.StateSpace(1, 1, 1, 1)
SAMPLES["markov_network"] = lambda: pgm.MarkovNetwork([pgm.gallery.burglary().factor("Alarm")])
SAMPLES["dag"] = lambda: pgm.DAG("A -> B")
SNIPPET = re.compile(
    r"^```python\n(.*?)^```\n(?:\s*^```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE
)


def lines(text):
    """The words on each line. Versions of pandas pad their columns differently."""
    return [line.split() for line in text.strip("\n").splitlines()]


@pytest.fixture
def tier():
    """A reader's first run is on NumPy."""
    return "never"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.stem)
def test_example(script, capsys):
    runpy.run_path(script, run_name="__main__")
    assert capsys.readouterr().out or any(Path().iterdir())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page(page, capsys):
    text, namespace = page.read_text(encoding="utf-8"), {}
    for code, shown in SNIPPET.findall(text):
        exec(compile(code, page.name, "exec"), namespace)
        printed = capsys.readouterr().out
        if shown:
            assert lines(printed) == lines(shown)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    text = page.read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_reference_names_everything_public():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`(\w+)", page))
    assert {*pgm.__all__, *pgm.gallery.__all__} <= named


def test_what_the_reference_lists_exists():
    models = [*every_kind().values(), pgm.StateSpace(1, 1, 1, 1), pgm.gallery.tiger()]
    parts = [node for model in models for node in getattr(model, "nodes", ())]
    parts += [pgm.gallery.asia().factor("Asia"), pgm.gallery.incinerator().factor("Light")]
    specimens = {type(each).__name__: each for each in models + parts}
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    tables = page[page.index("### Of networks") : page.index("### Of results")]
    rows = re.findall(r"^\| (`.*?) \| (.*?) \|", tables, re.MULTILINE)
    assert rows
    for row in rows:
        for kind, name in itertools.product(*(re.findall(r"\w+", cell) for cell in row)):
            assert name in dir(specimens[kind]), f"{kind}.{name}"


def test_a_small_network_waits_for_no_heavy_import(monkeypatch):
    code = SNIPPET.search(PAGES[0].read_text(encoding="utf-8"))[1]
    heavy = ["numba", "scipy", "networkx", "pygraphviz", "dask", "sklearn", "matplotlib"]
    check = f"import sys; assert not set({heavy}) & set(sys.modules)"
    monkeypatch.delenv("PGM_COMPILE", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PYTHONUTF8", "1")
    subprocess.run([sys.executable, "-c", f"{code}\n{check}"], check=True, capture_output=True)


@pytest.mark.parametrize("name", SAMPLES)
def test_nothing_is_public_that_the_reference_does_not_name(name):
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    model = SAMPLES[name]()
    for each in (model, *getattr(model, "nodes", ())):
        public = {attribute for attribute in dir(each) if not attribute.startswith("_")}
        assert public - set(re.findall(r"`\.?(\w+)", page)) - {"add_scores", "log_density"} == set()
