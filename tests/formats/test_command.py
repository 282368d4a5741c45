"""The `pgm` command."""

import io
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import pgm
from pgm.cli import main
from tests.formats.samples import SKI, every_kind, sailing, ski, umbrella
from tests.formats.test_memory import recall

GRAPH = "Rain -> Wet <- Hose"


@pytest.fixture
def tier():
    """Small jobs run on NumPy. Compiling may also write a notice to standard error."""
    return "never"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pgm.save(ski(), "ski.bif")


@pytest.fixture
def run(capsys):
    """Return a function that gives what a command prints, having checked its exit status."""

    def run(*words, status=0):
        assert main(words) == status
        out, err = capsys.readouterr()
        assert not (out if status == 2 else err)
        return err or (json.loads(out) if "--json" in words else out)

    return run


def test_steps_and_the_options_of_a_picture(run):
    model = umbrella()
    pgm.save(model, "rain.json")
    answer = run("query", "rain.json", "Rain[1]", "--evidence", "Umbrella[2]=yes", "--json")
    expected = model.unroll(3).query("Rain[1]", given={"Umbrella[2]": "yes"})
    assert list(answer["marginals"]["Rain[1]"].values()) == pytest.approx(expected.tolist())
    drawn = run("draw", "ski.bif", "--do", "Glide=fast", "-g", "Wax", "--highlight", "Snow")
    same = pgm.load("ski.bif").draw(do={"Glide": "fast"}, given=["Wax"], highlight="Snow")
    assert drawn == same.source
    assert run("draw", "rain.json", "--steps", "2") == model.draw(steps=2).source
    assert run("convert", "ski.bif", "-o", "ski.net") == "Wrote ski.net\n"


def test_info(run):
    assert run("info", "ski.bif").splitlines() == [
        "BayesNet: 3 variables, 2 arcs",
        "name   type  parents    states",
        "Wax    CPT              soft, hard",
        "Snow   CPT              wet, dry, icy",
        "Glide  CPT   Wax, Snow  fast, slow",
    ]


@pytest.mark.parametrize("model", every_kind().values(), ids=every_kind())
def test_every_kind_of_model_can_be_listed_drawn_and_converted(run, model):
    pgm.save(model, "model.json")
    assert run("info", "model.json", "--json")["kind"] == type(model).__name__
    assert type(model).__name__ in run("info", "model.json")
    assert run("draw", "model.json") == model.draw().source
    run("convert", "model.json", "copy.json.gz")
    assert pgm.load("copy.json.gz") == model


def test_query(run):
    assert run("query", "ski.bif", "Snow", "--given", "Glide=fast").splitlines() == [
        "variable  state  probability",
        "Snow      wet    0.42887",
        "Snow      dry    0.420502",
        "Snow      icy    0.150628",
    ]
    found = run("query", "--json", "ski.bif", "-g", "Wax=soft,Snow=dry")["marginals"]
    assert found["Glide"] == pytest.approx({"fast": 0.6, "slow": 0.4})
    found = run("query", "ski.bif", "Wax", "--do", "Glide=fast", "--json")["marginals"]
    assert found == {"Wax": pytest.approx({"soft": 0.3, "hard": 0.7})}


def test_joint_and_most_likely(run):
    joint = run("query", "ski.bif", "Snow", "Wax", "--joint", "--json")["joint"]
    assert joint[1] == {
        "states": {"Snow": "wet", "Wax": "hard"},
        "probability": pytest.approx(0.35),
    }
    best = run("query", "ski.bif", "--most-likely", "--json")["states"]
    assert best == {"Wax": "hard", "Snow": "wet", "Glide": "slow"}


def test_evidence_with_signs_in_its_names_and_numbers_for_values(run):
    sizes = pgm.CPT("a=b", [0.5, 0.5], states=[">=7,5", "x"])
    pgm.save(pgm.BayesNet([sizes, pgm.Gaussian("G", [0, 2], 1, "a=b")]), "odd.json")
    assert (
        run("query", "odd.json", "a=b", "-g", "a=b=>=7,5", "--json")["marginals"]["a=b"]["x"] == 0
    )
    found = run("query", "odd.json", "a=b", "-g", "G=1.0", "--json")["marginals"]
    assert found["a=b"]["x"] == pytest.approx(0.5)


def test_query_with_files_of_evidence(run, write):
    (
        write("ski.uai", SKI["uai"]),
        write("ski.evid", "2 0 0 1 1"),
        write("rows.csv", "Wax;Snow\nsoft;dry"),
    )
    assert run("query", "ski.uai", "2", "--evid", "ski.evid", "--json")["marginals"]["2"][
        "0"
    ] == pytest.approx(0.6)
    assert run("query", "ski.bif", "Glide", "--data", "rows.csv").split()[-2:] == ["0.6", "0.4"]


def test_a_dynamic_model_is_unrolled_or_smoothed(run, write):
    pgm.save(umbrella(), "rain.xdsl"), write("days.csv", "Umbrella\n?\nyes\n")
    unrolled = run(
        "query", "rain.xdsl", "Rain[0]", "--steps", "2", "-g", "Umbrella[1]=yes", "--json"
    )
    smoothed = run("query", "rain.xdsl", "Rain", "--data", "days.csv", "--missing", "?", "--json")
    assert smoothed["rows"][0] == pytest.approx(unrolled["marginals"]["Rain[0]"])


def test_check_exits_with_1_if_a_claim_is_false(run):
    assert run("check", GRAPH, "Rain _|_ Hose", "not Rain ⊥ Hose | Wet").endswith("2 of 2 hold.\n")
    assert "Wet is a collider" in run("check", GRAPH, "Rain _|_ Hose | Wet", status=1)
    [found] = run("check", "ski.bif", "--json", "Wax ⊥ Snow | Glide", status=1)["claims"]
    assert (found["holds"], found["path"]) == (False, ["Wax", "Glide", "Snow"])


def test_graphs_and_claims_from_files(run, write, monkeypatch):
    claims = "\ufeff# Assumed\r\n\r\nRain ⊥ Hose  # by design\r\n"
    write("graph.txt", "Rain -> Wet\r\nHose -> Wet\r\n"), write("claims.txt", claims)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(claims.encode())))
    assert "3 of 3" in run("check", "graph.txt", "claims.txt", "-f", "claims.txt", "--file", "-")
    write("claims.txt", claims + "Rain ⊥ Hoes")
    assert "claims.txt: line 4: " in run("check", GRAPH, "-f", "claims.txt", status=2)


def test_draw(run):
    run("draw", "ski.bif", "ski.svg", "--show", "beliefs", "--given", "Glide=fast")
    assert "42.9" in Path("ski.svg").read_text(encoding="utf-8")
    verdict = pgm.DAG(GRAPH).check("Rain ⊥ Hose")
    assert run("draw", GRAPH, "--claim", "Rain ⊥ Hose") == verdict.draw().source


def test_solve(run, write):
    pgm.save(sailing(), "sail.net")
    assert (
        run("solve", "sail.net") == "Expected utility 7.85\n\nSonar  Sail\nping   go\nblank  stay\n"
    )
    rule = run("solve", "sail.net", "--json")["policy"]["Sail"]
    assert rule[0] == {"states": {"Sonar": "ping"}, "action": "go"}
    pgm.save(sailing().replace(pgm.Decision("Sail", ["go", "stay"])), "blind.net")
    assert run("solve", "blind.net") == "Expected utility -5\n\nSail\nstay\n"
    write(
        "work.csv",
        "state,action,next_state,probability,reward\nout,work,out,1,1\nout,stop,home,1,6",
    )
    best = run("solve", "work.csv", "--discount", "0.9", "--json")
    assert (best["values"]["out"], best["policy"]) == (
        pytest.approx(10),
        {"out": "work", "home": None},
    )
    assert run("solve", "work.csv", "--discount", "0.9", "--horizon", "1").split()[3:6] == [
        "out",
        "6",
        "stop",
    ]
    pgm.save(pgm.MarkovChain([[0.9, 0.1], [0.3, 0.7]]), "chain.json")
    assert run("solve", "chain.json", "--json")["stationary"] == pytest.approx(
        {"0": 0.75, "1": 0.25}
    )


def test_fit(run, write):
    write("rows.csv", "Region,Cover\nNA,None\nNA,Full\n,\nNA,None\nEU,Full\n")
    assert run("fit", "Region -> Cover", "rows.csv", "-o", "fitted.xml").endswith(
        "Wrote fitted.xml\n"
    )
    assert pgm.load("fitted.xml").cpt("Cover").loc["NA", "None"] == pytest.approx(2 / 3)
    found = run("fit", "fitted.xml", "rows.csv", "--pseudocount", "1", "--json")
    assert found["nodes"][0]["table"] == [pytest.approx([1 / 3, 2 / 3])]
    assert "CPT(Cover | Region)" in run("fit", "Region -> Cover", "rows.csv")


def advised(message, option):
    """Return the words of the first advice in `message` to pass `option`."""
    return shlex.split(re.search(rf"{option} '[^']*'(=\w+)?", message)[0])


def test_the_advice_to_give_weights_can_be_followed(run, write):
    write("table.csv", "Fail,count\nTrue,1\nFalse,99\n")
    words = ["fit", "Fail;", "table.csv", "fitted.json"]
    message = run(*words, status=2)
    run(*words, *advised(message, "--weights"))
    assert pgm.load("fitted.json").probability({"Fail": True}) == pytest.approx(0.01)
    assert "--ignore" in message
    run(*words, "--ignore", "count")
    assert pgm.load("fitted.json").probability({"Fail": True}) == pytest.approx(0.5)


def test_the_advice_to_give_kinds_can_be_followed(run, write):
    write("pay.csv", "net pay\n" + "".join(f"{1000 + 37 * n}\n" for n in range(30)))
    words = ["fit", "net pay;", "pay.csv", "fitted.json"]
    run(*words, *advised(run(*words, status=2), "--kinds"))
    run(*words, "--kinds", "net pay=gaussian")
    assert isinstance(pgm.load("fitted.json").node("net pay"), pgm.Gaussian)


def test_several_columns_tell_sequences_apart(run, write):
    pgm.save(pgm.gallery.umbrella_world(), "rain.json")
    write("days.tsv", "town\tweek\tUmbrella\na\t1\tTrue\na\t2\tTrue\nb\t2\tTrue\n")
    by = ["--by", "town", "--by", "week", "--separator", "\\t", "--json"]
    rows = run("query", "rain.json", "Rain", "--data", "days.tsv", *by)["rows"]
    assert [row["True"] for row in rows] == pytest.approx([9 / 11] * 3)


def test_memory_is_an_option_of_the_file(run):
    pgm.save(recall(memory=False), "recall.net")
    assert run("solve", "recall.net", "--json")["expected_utility"] == pytest.approx(50)
    best = run("solve", "recall.net", "--memory", "yes", "--json")
    assert best["expected_utility"] == pytest.approx(100)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "required: COMMAND"),
        (["qeury"], "Did you mean 'query'"),
        (["query"], "See pgm query --help"),
        (["info", "ski.bf"], "Did you mean 'ski.bif'"),
        (["info", "study.dag"], "study.dag: There is no such file"),
        (["convert", "ski.bif", "ski.bf"], "Did you mean '.bif'"),
        (["info", "sky.bif"], "sky.bif: There is no such file. Did you mean 'ski.bif'"),
        (["query", "ski.bif", "Snov"], "Did you mean 'Snow'"),
        (["query", "ski.bif", "-g", "Wax"], "NAME=STATE"),
        (["query", "ski.bif", "-g", "Wax=soft", "Wax=hard"], "both 'soft' and 'hard'"),
        (["query", "ski.bif", "--steps", "2"], "for a dynamic model"),
        (["query", GRAPH], "Use pgm fit"),
        (["check", GRAPH], "Give a claim"),
        (["check", GRAPH, "Rain ⊥ Truck"], "Truck"),
        (["check", "A -> B -> A", "A ⊥ B"], "cycle"),
        (["draw", GRAPH, "--show", "tables"], "tables"),
        (["draw", GRAPH, "--treatment", "Rain"], "--treatment goes with --adjust"),
        (["draw", GRAPH, "--radius", "2"], "--radius is counted from what --around names"),
        (["convert", "ski.bif", "model.dag"], "In Python, pgm.save(model.dag, path)"),
        (["query", "ski.bif", "--missing", "?"], "--missing is for the file that --data"),
        (["query", "ski.bif", "Wax", "--data", "rows.csv", "--by", "Wet"], "not for a BayesNet"),
        (["fit", GRAPH, "rows.csv", "--text", "Wet", "--ignore", "wet"], "Did you mean 'Wet'"),
        (["solve", "ski.bif", "--memory", "no"], "for a DecisionNetwork"),
        (["solve", "ski.bif"], "no policy"),
        (["solve", "rows.csv"], "--discount"),
        (["fit", GRAPH, "rows.csv"], "--missing 'NA'"),
        (["convert", "ski.bif", "absent/ski.xml"], "absent/ski.xml: There is no folder"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(run, write, words, cause):
    write("rows.csv", "Wet\n1\nNA\n2\n")
    [line] = run(*words, status=2).splitlines()
    assert line.startswith("pgm: error: ")
    assert cause in line
    assert "Unexpected" not in line


@pytest.mark.parametrize("command", ["info", "query", "check", "draw", "solve", "fit", "convert"])
def test_help_has_an_example(capsys, command):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"examples:\n  pgm {command} " in capsys.readouterr().out


def test_as_a_module_under_a_locale_that_is_not_utf_8():
    pgm.save(pgm.BayesNet([pgm.CPT("Größe", 0.5), pgm.CPT("B", 0.5)]), "size.xml")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    environment = os.environ | ascii_only | {"PYTHONPATH": str(Path(pgm.__file__).parents[1])}
    for words in ["convert", "size.xml", "size.bif"], ["info", "size.bif"]:
        done = subprocess.run(
            [sys.executable, "-m", "pgm", *words], env=environment, capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")
    assert rb"Gr\xf6\xdfe" in done.stdout
    assert pgm.load("size.bif").variables == ("Größe", "B")


def test_unknown_labels_can_be_ignored_over_time(tmp_path, capsys):
    pgm.save(pgm.gallery.umbrella_world(), tmp_path / "world.json")
    (tmp_path / "days.csv").write_text("Umbrella\nmaybe\n")
    command = ["query", str(tmp_path / "world.json"), "Rain", "--data", str(tmp_path / "days.csv")]
    assert main(command) == 2
    assert main([*command, "--unknown", "ignore"]) == 0
    assert capsys.readouterr().out.split()[-2:] == ["0.5", "0.5"]
