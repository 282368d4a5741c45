"""dagitty's text and bnlearn's model strings."""

import gzip
import json

import pytest
from hypothesis import given as for_any
from hypothesis import strategies as st

import pgm
from pgm import DAG

STUDY = DAG("Z -> {X, Y}; X -> Y; X <-> Y", hidden="Z")
MARKS = ("variables", "exposures", "outcomes", "adjusted", "selected", "positions")


@pytest.mark.parametrize(
    "text",
    [
        'dag {\r\nbb="0,0,1,1"\r\nZ [latent,pos="0.1,-2"]\r\nZ -> X [pos="1,1"]\r\n'
        "Z -> Y\r\nX -> Y\r\nX <-> Y\r\n}\r\n",
        "dag{Z[u] Z->{X->Y} Y<->X}",
        "DAG study { Z [ Unobserved ]; {X, Y} <- Z; X -> Y [beta=-3e-2] X <-> Y }",
        'digraph "a study" { graph [bb="0,0,1,1"] "Z" [latent=1, label="Genes"] '
        '"Z" -> {X Y} X->Y<->X }',
        "# why\npdag {\nZ [l] // unseen\nZ -> X -> Y <- Z # all\nX <-> Y }",
        "g <- dagitty::dagitty('dag {\n Z [latent] Z -> {X Y} X -> Y X <-> Y }')",
        'dagitty("Z [latent,pos=\\"1,2\\"] Z -> {X Y}\\nX -> Y X <-> Y")',
    ],
)
def test_every_way_of_saving_gives_the_same_graph(text):
    assert DAG(text) == STUDY


def test_marks_and_positions_are_kept():
    dag = DAG('dag { X [exposure,pos="-1.5,2"] Y [o] "a b" [adjusted] S [s] X -> Y -> S }')
    marks = dag.exposures, dag.outcomes, dag.adjusted, dag.selected
    assert marks == (("X",), ("Y",), ("a b",), ("S",))
    assert dag.positions == {"X": (-1.5, -2)}
    assert 'X [exposure,pos="-1.5,2"]' in dag.to_dagitty().splitlines()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dag { A -> B -> C -> A }", "cycle: A -> B -> C -> A"),
        ("dag { A -> B B -> A }", "cycle"),
        ("dag {\nA -> B\nB -- C }", "line 3.*no one direction"),
        ("pdag { A @-> B }", "no one direction"),
        ("dag { A <-@ B }", "no one direction"),
        ("dag { A --> B }", "no one direction"),
        ("mag { A -> B }", "is a mag"),
        ("dag { A -> B", "never closed"),
        ("dag { A -> B } C", "Nothing may follow"),
        ("dag { A -> }", "A name or a {"),
        ("dag { X-ray -> B }", "double quotes"),
        ("dag { 'A' -> B }", "double quotes"),
        ('dag { "A -> B }', "double quotes"),
        ("dag { A [latnet] }", "Did you mean 'latent'"),
        ("dag { A [latent=false] }", "latent=false"),
        ("dag { A [latent }", "An attribute"),
        ("dag { A -> B [latent] }", "marks nothing"),
        ("dag { {A B} [latent] }", "marks nothing"),
        ('dag { A [pos="1"] }', "two numbers"),
        ('dag { A [pos="1,nan"] }', "two numbers"),
        ('dag { "" -> B }', "non-empty"),
        ("dag " + "{" * 500, "nested"),
        ("dagitty('E E\nD O\n\nE D')", "old form"),
        ("[A][B|C]", "no bracket of its own"),
        ("[A][B][C|A,B]", "Put : between"),
        ("[A][A]", "one bracket"),
        ("[A|B][B|A]", "cycle"),
    ],
)
def test_bad_text_is_refused_with_its_cause(text, message):
    with pytest.raises(pgm.ModelError, match=message):
        DAG(text)


def test_huge_groups_are_refused(limit_memory):
    limit_memory("10 MB")
    left, right = (" ".join(f"{side}{at}" for at in range(1000)) for side in "AB")
    with pytest.raises(pgm.TooLargeError):
        DAG(f"dag {{ {{{left}}} -> {{{right}}} }}")


@for_any(st.lists(st.text('graph"\\\n\r #/-é{[,', min_size=1), min_size=3, max_size=3, unique=True))
def test_any_name_survives(names):
    x, y, z = names
    places = {x: (1e-9, 1e22), z: (0.1, -0.0)}
    dag = DAG([(x, y)], names, bidirected=[(y, z)], hidden=z, selected=y, positions=places)
    for twin in (DAG(dag.to_dagitty()), DAG(str(dag))):
        assert twin == dag
        assert all(getattr(twin, mark) == getattr(dag, mark) for mark in MARKS)


def test_model_strings():
    dag = DAG(" [A][Wet grass|A] \n [C|A:Wet grass]\n")
    assert dag == DAG("A -> Wet grass -> C <- A")
    assert dag.to_bnlearn() == "[A][Wet grass|A][C|A:Wet grass]"
    for other in (STUDY, DAG("X[1] -> Y")):
        with pytest.raises(pgm.FormatError, match="to_dagitty"):
            other.to_bnlearn()


def as_sets(sets):
    return sorted(map(sorted, sets))


def test_the_corpus_gives_dagittys_answers(corpus):
    answers = json.loads(gzip.decompress((corpus / "causal/dagitty.json.gz").read_bytes()))
    for name, known in answers.items():
        path = corpus / f"causal/dagitty/{name}.dagitty"
        if known["cyclic"] or known["undirected"]:
            with pytest.raises(pgm.FormatError, match=r"cycle|no one direction"):
                pgm.load(path)
            continue
        dag = pgm.load(path)
        check_as_parsed(dag, known)
        check_as_parsed(DAG(dag.to_dagitty()), known)
        claims = [(*sorted(c.x + c.y), sorted(c.given)) for c in dag.independencies(pairwise=True)]
        expected = [(*sorted([x, y]), sorted(given)) for x, y, given in known["independences"]]
        assert sorted(claims) == sorted(expected), name
        if cpdag := known.get("cpdag"):
            found = dag.equivalence_class()
            assert sorted(map(list, found.directed)) == sorted(cpdag["directed"])
            assert as_sets(found.undirected) == as_sets(cpdag["undirected"])
        if dag.exposures and dag.outcomes:
            check_adjustment(dag, known)


def check_as_parsed(dag, known):
    assert sorted(dag.variables) == sorted(known["nodes"])
    assert sorted(map(list, dag.edges)) == sorted(known["directed"])
    assert as_sets(dag.bidirected) == as_sets(known["bidirected"])
    assert sorted(dag.hidden) == sorted(known["latent"])
    assert all(sorted(getattr(dag, mark)) == sorted(known[mark]) for mark in MARKS[1:-1])
    assert {name: [x, -y] for name, (x, y) in dag.positions.items()} == known["positions"]


def check_adjustment(dag, known):
    bare = DAG(dag, adjusted=(), selected=())
    assert as_sets(dag.adjustment_sets()) == as_sets(known["minimal_adjustment_sets_as_marked"])
    assert as_sets(bare.adjustment_sets()) == as_sets(known["minimal_adjustment_sets"])
    direct = bare.adjustment_sets(effect="direct")
    assert as_sets(direct) == as_sets(known["minimal_direct_effect_sets"])
    canonical = known["canonical_adjustment_set"]
    assert bool(bare.check_adjustment(adjusted=canonical or ())) == (canonical is not None)
    if "instruments" in known:
        assert sorted(dag.instruments()) == sorted(
            each["instrument"] for each in known["instruments"]
        )
