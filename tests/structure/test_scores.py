import json
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm.kernels.counting import count
from pgm.kernels.learning.crossing import Crossings
from pgm.learning.structure.sample import read_sample
from tests.structure.simulate import simulate

GRAPH = pgm.DAG("A -> C <- B; C -> D")
DATA = simulate(GRAPH, 300, states=[2, 3, 4, 2])


def row_by_row(dag, data, prior):
    """Return the log of the product of each row's probability given the rows before it."""
    total = 0.0
    for name in dag.variables:
        family = [*dag.parents(name), name]
        share = prior / math.prod(data[each].nunique() for each in family)
        seen = Counter()
        for row in data[family].itertuples(index=False, name=None):
            total += math.log((seen[row] + share) / (seen[row[:-1]] + share * data[name].nunique()))
            seen.update([row, row[:-1]])
    return total


def test_bic_is_the_likelihood_less_the_parameters():
    data = pd.DataFrame({"A": list("xxxy"), "B": [True, True, False, False], "Unused": 0.5})
    likelihood = 2 * math.log(3 / 4 * 2 / 3) + math.log(3 / 4 * 1 / 3) + math.log(1 / 4)
    assert pgm.score("A -> B", data) == pytest.approx(likelihood - 3 / 2 * math.log(4), rel=1e-12)


def test_bdeu_is_the_marginal_likelihood(either_way):
    found = pgm.score(GRAPH, DATA, kind="bdeu", equivalent_sample_size=3)
    assert found == pytest.approx(row_by_row(GRAPH, DATA, 3), rel=1e-10)


def test_a_family_far_larger_than_memory_is_scored():
    dag = pgm.DAG([(parent, "Y") for parent in range(70)])
    data = pd.DataFrame(np.random.default_rng(0).integers(2, size=(40, 71)), columns=dag.variables)
    assert pgm.score(dag, data, "bdeu") == pytest.approx(row_by_row(dag, data, 10), rel=1e-10)


@pytest.mark.parametrize("kind", ["bic", "bdeu"])
def test_equivalent_graphs_tie(kind):
    scores = [pgm.score(text, DATA, kind) for text in ("A -> C -> D", "A <- C <- D")]
    assert scores[0] == pytest.approx(scores[1], rel=1e-12)


@pytest.mark.parametrize("variables", [[], [2], [4, 0, 1]])
def test_a_crossing_equals_a_count_for_each_variable(either_way, variables):
    data = simulate("A -> B -> C; D; E", 2500, states=[2, 3, 2, 1, 40], evenness=0.5)
    sample = read_sample(data)
    crossings = Crossings(sample.codes, sample.sizes, None)
    table = crossings.cross(variables)
    for other in range(len(sample.sizes)):
        columns = [*variables, other]
        sizes = [sample.sizes[column] for column in columns]
        expected = count(sample.codes[columns], sizes).reshape(-1, sizes[-1])
        assert (np.roll(table[:, crossings.owners == other], 1, axis=1) == expected).all()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (DATA.rename(columns={"D": "d"}), "no column for 'D'. Should 'd' be renamed"),
        (DATA.drop(columns="D"), "no column for 'D'"),
        (pd.concat([DATA, DATA.A], axis=1), "more than one column for 'A'"),
        (DATA.assign(B=DATA.B.where(DATA.index > 1)), r"'B' \(2 of 300 rows\).*dropna"),
        (DATA.iloc[:0], "no rows"),
        (DATA.to_numpy(), "DataFrame"),
    ],
)
def test_unusable_data_is_refused(data, message):
    for call in (pgm.score, pgm.check_data):
        with pytest.raises(pgm.EvidenceError, match=message):
            call(GRAPH, data)


def test_sachs(corpus):
    folder = corpus / "datasets" / "structure"
    data = pd.read_csv(folder / "sachs.csv").drop(columns="INT")
    expected = json.loads((folder / "sachs.expected.json").read_text())
    for case in filter(lambda case: isinstance(case, dict), expected.values()):
        dag = pgm.DAG(case["arcs"], variables=data.columns)
        assert pgm.score(dag, data) == pytest.approx(case["bic"], rel=1e-9)
        assert pgm.score(dag, data, "bdeu") == pytest.approx(case["bdeu_10"], rel=1e-9)
    tree = pgm.learn_structure(data, method="tree")
    assert tree == pgm.DAG(expected["chow_liu_tree"]["arcs"])
    best = expected["optimal_bic"]["bic"]
    assert pgm.score(pgm.learn_structure(data), data) == pytest.approx(best, rel=0.005)
