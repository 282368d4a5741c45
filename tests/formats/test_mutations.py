"""Whatever the damage, each parser gives a result or its own error, and no warning.

Set PGM_MUTATIONS for a longer search than the default.
"""

import os

import pytest

import pgm
from pgm import gallery
from pgm.formats.models import FORMATS
from pgm.formats.source import Source
from tests.continuous import test_files as continuous
from tests.formats import test_sketches as sketches
from tests.formats.mutator import mutations
from tests.formats.samples import SKI, every_kind, sailing, ski, umbrella
from tests.formats.test_dialects import COIN, DIE, node, xdsl
from tests.pomdp.test_files import EVERY_FORM

pytestmark = pytest.mark.filterwarnings("error")
COUNT = int(os.environ.get("PGM_MUTATIONS", "120"))


def written(suffix, model):
    return FORMATS[f".{suffix}"].write(model)


DAGITTY = """dag { bb="0,0,1,1"
X [exposure,pos="-1.5,2"] Y [outcome, label="Why"] "a b" [adjusted] U [latent] S [s]
U -> {X Y} X -> Y [beta=-3e-2] "a b" -> {X -> S} X <-> S // a comment
}"""
GRAPHS = {
    "dagitty": DAGITTY,
    "dagitty in R": 'g <- dagitty("Z [latent,pos=\\"1,2\\"] Z -> {X Y}\\nX -> Y X <-> Y")',
    "arrows": 'Wet grass <- {Rain, "Hose, left"}; X[0] -> X[1] <-> Rain # a comment\nOwl',
    "model string": "[A][Wet grass|A][C|A:Wet grass][D]",
}
RARE_XDSL = xdsl(
    COIN,
    DIE,
    node("noisymax", "C", "yn", parents="A", strengths="1 0", parameters="0.5 0.5 0 1 0.1 0.9"),
    node("deterministic", "D", "uv", parents="B", resultingstates="v u v"),
    node("decision", "E", "gs", parents="C"),
    node("utility", "U", parents="E", utilities="1 10"),
    node("mau", "M", parents="U", weights="2"),
)
CASES = {"A": list("xxyyx"), "B": [0.5, 1.5, 2.0, 4.0, 1.0], "C": [1.5, 3.25, 4.5, 8.0, 2.0]}
VERSION_2 = {
    "marks": pgm.DAG(DAGITTY),
    "coefficients": continuous.vectors(),
    "fitted": pgm.fit("A -> C <- B", CASES),
    "state_space": pgm.StateSpace([[1, 1], [0, 1]], [[1, 0]], [[1, 0], [0, 1]], [[2]]),
    "pomdp": gallery.tiger(),
    "noisy": FORMATS[".xdsl"].read(Source(RARE_XDSL.encode())),
    "tied": pgm.HMM.from_data(CASES["B"] * 3, states=1, components=2, covariance="tied", tol=1),
}
MODELS = {f"ski.{suffix}": text for suffix, text in SKI.items()}
MODELS |= {f"sailing.{suffix}": written(suffix, sailing()) for suffix in ("xml", "net", "xdsl")}
MODELS |= {f"{name}.json": written("json", model) for name, model in VERSION_2.items()}
MODELS |= {
    f"first_{name}.json": written("json", model).replace('"version": 2', '"version": 1')
    for name, model in every_kind().items()
}
MODELS |= {
    "written.bif": written("bif", ski()),
    "continuous.net": continuous.NET,
    "placed.net": sketches.NET,
    "dynamic.xdsl": written("xdsl", umbrella()),
    "rare.xdsl": RARE_XDSL,
    "markov.uai": written("uai", every_kind()["markov_network"]),
    "forms.pomdp": EVERY_FORM,
    "study.dagitty": DAGITTY,
    "arrows.dag": GRAPHS["arrows"],
}
SHEETS = {
    "plain": "Region,Code,Flow,Wet\nNA,01,1.5,TRUE\nEU,1,,FALSE\nAS,2,-3e2,TRUE\n",
    "titled": "Survey of 2024\r\n\r\nRegion;Flow;\r\nEU;1,5;\r\nAS;1.234,5;\r\n;;\r\nAF;2;\r\n",
    "from R": '"","Name","Age"\n"1","Lee, A",31\n"2",NA,NA\n"3","say ""hi""\nthen",7\n',
    "tabs": "Word\tTag\nthe\tDET\n\ncat\tNOUN\n",
    "column": "Flow\n1,5\n2\n3,25\n",
}


def survivors(parse, text, error=pgm.FormatError):
    """Return what `parse` makes of the mutants that it does not refuse with `error`."""
    parse(text)
    found = []
    for mutant in mutations(text, COUNT):
        try:
            found.append(parse(mutant))
        except error:
            continue
        except Exception as crash:
            crash.add_note(f"The mutant was {mutant[:3000]!r}")
            raise
    assert 0 < len(found) < COUNT
    return found


@pytest.mark.parametrize("name", MODELS)
def test_model_files(write, name):
    for model in survivors(lambda text: pgm.load(write(name, text)), MODELS[name]):
        assert FORMATS[".json"].read(Source(written("json", model).encode())) == model


def test_uai_evidence(write):
    for given in survivors(lambda text: pgm.read_evidence(write("a.evid", text)), "1\n2 4 1 0 3"):
        assert all(variable >= 0 and state >= 0 for variable, state in given.items())


@pytest.mark.parametrize("name", GRAPHS)
def test_graphs_as_text(name):
    for dag in survivors(pgm.DAG, GRAPHS[name], pgm.PGMError):
        assert pgm.DAG(str(dag)) == dag
        assert pgm.DAG(dag.to_dagitty()) == dag


@pytest.mark.parametrize(
    ("model", "claim"),
    [
        (pgm.DAG(GRAPHS["arrows"]), 'not Rain, X[0] _|_ "Hose, left" | Wet grass, Owl'),
        (umbrella(), "Rain[0] ⊥ Umbrella[2], Rain[3] | Rain[1], Coast"),
    ],
    ids=["static", "dynamic"],
)
def test_claims(model, claim):
    for verdict in survivors(model.check, claim, pgm.PGMError):
        assert model.check(verdict.claim).holds == verdict.holds
    for table in survivors(model.check_all, f"# Why\n{claim}\n\n{claim} # too", pgm.PGMError):
        assert table["holds"].dtype == bool


def test_a_long_run_of_spaces_in_a_claim():
    gap = " " * 200_000
    assert pgm.DAG("A -> B -> C").check(f"not{gap}A{gap}⊥ C{gap}# A chain")


@pytest.mark.parametrize("name", SHEETS)
def test_data_files(write, name):
    for table in survivors(lambda text: pgm.read_data(write("a.csv", text)), SHEETS[name]):
        assert table.columns.is_unique
