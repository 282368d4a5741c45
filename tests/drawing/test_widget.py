"""What clicks do, from Python and in JupyterLab."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import nbformat
import pytest

import pgm
from pgm import gallery

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def test_a_click_observes_sets_or_takes_back():
    net = gallery.burglary()
    widget = net.explore({"JohnCalls": True})
    widget.click("MaryCalls", True)
    assert "28.4%" in widget.svg
    widget.mode = "Intervene"
    widget.click("JohnCalls", False)
    assert (widget.given, widget.do) == ({"MaryCalls": True}, {"JohnCalls": False})
    assert f"{net.query('Burglary', widget.given, widget.do)[True]:.1%}" in widget.svg
    widget.click("JohnCalls", False)
    assert widget.do == {}


def test_impossible_evidence_is_explained_and_changes_nothing():
    widget = gallery.asia().explore({"Cancer": True})
    before = widget.svg
    widget.click("Either", False)
    assert "probability zero" in widget.message
    assert "Either" in widget.message
    assert (widget.svg, widget.given) == (before, {"Cancer": True})


@pytest.mark.parametrize(
    ("make", "options", "click", "text"),
    [
        (gallery.umbrella_world, {"given": [True, None]}, ("Umbrella[1]", True), "88.3%"),
        (gallery.umbrella_world, {"show": "filtered"}, ("Umbrella[0]", True), "81.8%"),
        (gallery.weather, {"steps": 2}, ("Weather[1]", "rain"), "#e1e4ea"),
        (gallery.umbrella_decision, {"theme": "dark"}, ("Forecast", "rainy"), "72.0%"),
        (
            lambda: pgm.MarkovNetwork([pgm.Factor([[3, 1], [1, 3]], dict.fromkeys("AB", (0, 1)))]),
            {},
            ("A", 0),
            "75.0%",
        ),
    ],
)
def test_every_kind_of_network_can_be_explored(make, options, click, text):
    widget = make().explore(**options)
    assert text not in widget.svg
    widget.click(*click)
    assert text in widget.svg


def test_on_a_graph_clicks_choose_the_ends_and_then_the_conditions():
    widget = gallery.burglary().dag.explore()
    widget.click("Burglary")
    assert widget.verdict is None
    widget.click("Earthquake")
    assert "Independent:" in widget.message
    widget.click("JohnCalls")
    assert "Not independent:" in widget.message
    assert (widget.verdict.claim, widget.given) == (
        "Burglary ⊥ Earthquake | JohnCalls",
        ("JohnCalls",),
    )
    widget.click("JohnCalls")
    assert widget.verdict.separated


def test_a_study_starts_from_its_marks():
    widget = pgm.DAG("dag { X [exposure] Y [outcome] U [latent] X <- U -> Y }").explore()
    assert widget.verdict.claim == "X ⊥ Y"
    assert "X <- U -> Y is open" in widget.message


@pytest.mark.parametrize("options", [{"show": "tables"}, {"them": "dark"}, {"given": {"A": 1}}])
def test_a_bad_start_raises(options):
    with pytest.raises(pgm.PGMError):
        gallery.burglary().explore(**options)


def test_only_states_can_be_clicked():
    flow = pgm.Gaussian("Flow", {True: 1, False: 0}, 1, "Rain")
    widget = pgm.BayesNet([pgm.CPT("Rain", 0.5), flow]).explore()
    assert set(re.findall(r'href="(.*?)"', widget.svg)) == {"#0-0", "#0-1"}


def test_names_are_text_and_links_are_ours():
    name = '<img src="x">'
    widget = pgm.BayesNet([pgm.CPT(name, {name: 0.5, "b": 0.5})]).explore()
    assert "<img" not in widget.svg
    assert set(re.findall(r'href="(.*?)"', widget.svg)) == {"#0-0", "#0-1"}


@pytest.fixture
def lab(tmp_path):
    """The address of a JupyterLab that serves `tmp_path` on localhost."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    folders = ["IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"]
    settings = dict.fromkeys(folders, str(tmp_path / "jupyter"))
    settings |= {"JUPYTER_TOKEN": token, "PYTHONPATH": str(Path(pgm.__file__).parents[1])}
    arguments = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--port={port}",
        "--ServerApp.port_retries=0",
        "--expose-app-in-browser",
        "--LabApp.news_url=",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = [sys.executable, "-m", "jupyterlab", *arguments]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | settings) as server:
        try:
            while server.poll() is None and not list(tmp_path.glob("jupyter/jpserver-*.json")):
                time.sleep(0.1)
            assert server.poll() is None
            yield f"http://127.0.0.1:{port}/lab/tree/test.ipynb?token={token}"
        finally:
            server.terminate()


@pytest.mark.skipif(
    not (CHROMIUM and find_spec("jupyterlab") and find_spec("playwright")),
    reason="needs Chromium, JupyterLab and Playwright",
)
def test_clicks_in_jupyterlab(lab, tmp_path):
    from playwright.sync_api import expect, sync_playwright

    sources = [
        "from pgm import gallery\ngallery.asia().explore()",
        "gallery.burglary().dag.explore('Burglary', 'Earthquake')",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "test.ipynb")
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1200, "height": 1500})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(lab)
        expect(page.get_by_text("| Idle")).to_be_visible()
        page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells').then(() => 0)")
        beliefs, graph = (page.locator(".pgm-widget").nth(at) for at in (0, 1))

        def node(widget, name):
            return widget.locator(f"g.node:has(> title:text-is('{name}'))")

        def click_state(name, state):
            node(beliefs, name).locator("a", has_text=state).click()

        expect(node(beliefs, "XRay")).to_contain_text("11.0%")
        click_state("Cancer", "True")
        expect(node(beliefs, "XRay")).to_contain_text("98.0%")
        expect(node(beliefs, "Smoker")).to_contain_text("90.9%")
        click_state("Either", "False")
        expect(beliefs.get_by_role("status")).to_contain_text("probability zero")
        beliefs.get_by_role("button", name="Intervene").click()
        click_state("Cancer", "True")
        expect(node(beliefs, "Cancer")).to_contain_text("do(True)")
        expect(node(beliefs, "Smoker")).to_contain_text("50.0%")
        beliefs.get_by_role("button", name="Clear").click()
        expect(node(beliefs, "XRay")).to_contain_text("11.0%")

        expect(graph.get_by_role("status")).to_contain_text("Independent:")
        node(graph, "JohnCalls").locator("a").click()
        expect(graph.get_by_role("status")).to_contain_text("Not independent:")
        page.screenshot(path=tmp_path / "lab.png")
        browser.close()
    assert all(re.match(r"(blob:)?http://127\.0\.0\.1:|data:", url) for url in requests)
