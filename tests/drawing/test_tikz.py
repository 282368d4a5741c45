"""TikZ: what an author reads, and what pdflatex makes of it."""

import re
import shutil
import subprocess
from itertools import pairwise

import pytest

import pgm
from pgm import gallery
from pgm.cli import main
from tests.drawing.reading import AWKWARD

SPECIAL = ["50% of #1", "$x_1$", "{a}~^b", "a--b", "[*]", r"\input{x}", "é α ⊥", "a&b"]
needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def tikz(diagram):
    return diagram.pipe("tex", encoding="utf-8")


def compiled(path):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", path.name]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, check=False)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log[-800:]
    return log


def test_a_node_and_an_arc_take_a_line_each_with_named_styles():
    diagram = pgm.DAG("Rain -> Wet").draw(given="Wet", labels={"Rain": r"$\rho_1$"})
    lines = [line.strip() for line in tikz(diagram).splitlines()]
    assert [re.sub(r"at \(.*?\)", "at", line) for line in lines if line.endswith(";")] == [
        r"\node[vertex, chance] (Rain) at {$\rho_1$};",
        r"\node[vertex, chance, observed] (Wet) at {Wet};",
        r"\draw[arc] (Rain) -- (Wet);",
    ]
    styles = [line.partition("/")[0] for line in lines if "/.style" in line]
    assert styles == ["vertex", "chance", "observed", "arc"]


def test_positions_are_kept_and_an_arc_bends_round_a_node():
    positions = {"A": (0, 0), "B": (1, 0), "C": (2, 0)}
    text = tikz(pgm.DAG("A -> B -> C; A -> C").draw(positions=positions))
    xs, ys = zip(*re.findall(r"at \((\S+), (\S+)\)", text), strict=True)
    assert len(set(ys)) == 1
    assert float(xs[0]) < float(xs[1]) < float(xs[2])
    assert re.search(r"\(A\) to\[bend (left|right)=\d+\] \(C\)", text)


def test_the_command_writes_tikz_with_a_theme_and_digits(tmp_path):
    pgm.save(gallery.burglary(), tmp_path / "net.json")
    files = [str(tmp_path / name) for name in ("net.json", "net.tex")]
    main(["draw", *files, "--show", "beliefs", "--theme", "dark", "--digits", "0"])
    text = (tmp_path / "net.tex").read_text(encoding="utf-8")
    assert "background rectangle" in text
    assert r"& 95\%" in text


def test_what_tikz_cannot_show_is_refused(tmp_path):
    net = gallery.burglary()
    with pytest.raises(pgm.FormatError, match="node_attr"):
        net.draw(tmp_path / "net.tex", node_attr={"shape": "box"})
    diagram = net.draw()
    diagram.node("Cat")
    with pytest.raises(pgm.FormatError, match="edits"):
        diagram.write(tmp_path / "net.tex")
    assert not list(tmp_path.iterdir())


@needs_tex
def test_a_file_compiles_alone_with_its_names_as_text(tmp_path):
    names = [*AWKWARD, *SPECIAL]
    pgm.DAG(pairwise(names)).draw(tmp_path / "names.tex", title="100% & more")
    assert "(1 page" in compiled(tmp_path / "names.tex")
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", tmp_path / "names.pdf", "-"], text=True)
        for name in ["50% of #1", "a--b", "[*]", r"\input{x}", "a&b", "<low>", "100% & more"]:
            assert name in text


@needs_tex
def test_long_curves_compile_to_one_page(tmp_path):
    gallery.fire_alarm_decision().draw(tmp_path / "fire.tex", show="policy")
    assert ".. controls" in (tmp_path / "fire.tex").read_text(encoding="utf-8")
    assert "(1 page" in compiled(tmp_path / "fire.tex")


@needs_tex
def test_every_kind_of_picture_can_be_input_to_one_document(tmp_path):
    coin = dict.fromkeys(SPECIAL, 1 / len(SPECIAL))
    states = pgm.BayesNet([pgm.CPT("A", coin), pgm.CPT("B", dict.fromkeys(SPECIAL, coin), "A")])
    net = gallery.burglary()
    diagrams = [
        states.draw(show="tables", labels={"A": "two\nlines $α$"}),
        states.draw(show="beliefs", do={"B": "[*]"}, theme="dark"),
        net.check("Burglary ⊥ Earthquake | JohnCalls").draw(theme="print"),
        net.draw(plates={"N": ["Alarm", "JohnCalls"]}, groups={"a_b": "JohnCalls"}),
        gallery.oil_wildcatter().draw(show="policy"),
        pgm.DAG(
            "dag { X [exposure] Y [outcome] U [latent] S [selected] X <-> Y; X -> S; U -> Y }"
        ).draw(),
        gallery.gamblers_ruin().draw(),
        gallery.grid_world(["..+"]).draw(show="policy"),
        gallery.umbrella_world().draw(show="trellis", given=[True, None]),
    ]
    figures = ""
    for at, diagram in enumerate(diagrams):
        diagram.write(tmp_path / f"{at}.tex")
        figures += f"\\begin{{center}}\\input{{{at}}}\\end{{center}}\n"
    preamble = "\n".join(re.findall(r"^% (\\use.*)", tikz(diagrams[0]), re.MULTILINE))
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass{{article}}\n{preamble}\n"
        f"\\begin{{document}}\n{figures}\\typeout{{reached the end}}\\end{{document}}\n"
    )
    assert "reached the end" in compiled(tmp_path / "paper.tex")
