"""Adjustment and instruments, against regression in linear models with random weights."""

import gzip
import json
import random
from textwrap import dedent

import networkx as nx
import numpy as np
import pytest
from hypothesis import given as for_any

import pgm
from pgm import DAG
from tests.graph.witness import minimal_sets, seeds, spelt_out, studies, subsets


class Linear:
    """A linear Gaussian model of a graph, and what regression finds in it."""

    def __init__(self, dag, xs, ys):
        graph = spelt_out(dag)
        rng = np.random.default_rng(0)
        size = len(graph)
        self.at = {name: at for at, name in enumerate(graph)}
        self.xs = xs
        self.ys = ys
        weights = nx.to_numpy_array(graph) * rng.uniform(0.5, 1.5, (size, size))
        reach = np.linalg.inv(np.eye(size) - weights)
        self.covariance = reach.T @ np.diag(rng.uniform(0.5, 1.5, size)) @ reach
        self.direct = self.block(weights, xs, ys)
        weights[:, [self.at[x] for x in xs]] = 0
        self.total = self.block(np.linalg.inv(np.eye(size) - weights), xs, ys)

    def block(self, matrix, rows, columns):
        return matrix[np.ix_([self.at[v] for v in rows], [self.at[v] for v in columns])]

    def partial(self, rows, columns, given):
        def cov(a, b):
            return self.block(self.covariance, a, b)

        if not given:
            return cov(rows, columns)
        return cov(rows, columns) - cov(rows, given) @ np.linalg.solve(
            cov(given, given), cov(given, columns)
        )

    def finds(self, effect, given):
        slopes = np.linalg.solve(
            self.partial(self.xs, self.xs, given), self.partial(self.xs, self.ys, given)
        )
        return np.allclose(slopes, getattr(self, effect), rtol=0, atol=1e-9)

    def variance(self, given):
        """Return that of the estimate, for one treatment and one outcome."""
        noise = self.partial(self.ys, self.ys, [*self.xs, *given])
        return (noise / self.partial(self.xs, self.xs, given)).item()


@for_any(seeds)
def test_sets_equal_brute_force(either_way, seed):
    rng = random.Random(seed)
    for dag, xs, ys, rest in studies(seed):
        model = Linear(dag, xs, ys)
        include = [name for name in rest if rng.random() < 0.1]
        exclude = [name for name in rest if name not in include and rng.random() < 0.1]
        free = set(rest).difference(include, exclude)
        sets = minimal_sets(free, lambda given: model.finds("total", [*given, *include]))  # noqa: B023
        expected = sorted(sorted(each.union(include)) for each in sets)
        asked = {"include": include, "exclude": exclude}
        assert sorted(map(sorted, dag.adjustment_sets(xs, ys, **asked))) == expected
        minimal, smallest, efficient = (
            dag.adjustment_set(xs, ys, prefer=prefer, **asked)
            for prefer in ("minimal", "smallest", "efficient")
        )
        if not expected:
            assert minimal is smallest is efficient is None
            continue
        assert sorted(minimal) in expected
        assert sorted(smallest) in expected
        assert len(smallest) == min(map(len, expected))
        assert model.finds("total", efficient)


@for_any(seeds)
def test_a_verdict_is_right_about_every_set_and_has_a_reason(seed):
    for dag, xs, ys, rest in studies(seed, count=4, most=6):
        model = Linear(dag, xs, ys)
        exists = dag.adjustment_set(xs, ys) is not None
        for given in subsets(rest):
            verdict = dag.check_adjustment(xs, ys, given)
            assert verdict.holds == model.finds("total", given)
            assert verdict.holds != bool(verdict.path or verdict.forbidden)
            assert ("cannot be blocked" in str(verdict)) != exists


@for_any(seeds)
def test_direct_effect_sets_equal_brute_force(seed):
    for dag, [x, *_], [y, *_], _ in studies(seed):
        model = Linear(dag, [x], [y])
        others = set(dag.variables).difference([x, y], dag.hidden)
        expected = minimal_sets(others, lambda given: model.finds("direct", given))  # noqa: B023
        assert set(map(frozenset, dag.adjustment_sets(x, y, effect="direct"))) == expected
        smallest = dag.adjustment_set(x, y, effect="direct", prefer="smallest")
        assert smallest is None or len(smallest) == min(map(len, expected))


@for_any(seeds)
def test_the_efficient_set_has_the_least_variance(seed):
    for dag, [x, *_], [y, *_], _ in studies(seed, count=6):
        for graph in (dag, DAG(dag.edges, dag.variables)):
            best = graph.adjustment_set(x, y, prefer="efficient")
            if best is None or y not in graph.descendants(x):
                continue
            model = Linear(graph, [x], [y])
            rivals = graph.ancestors(y) if graph.hidden or graph.bidirected else graph.variables
            rivals = set(rivals).difference([x, y], graph.hidden)
            valid = [given for given in subsets(rivals) if model.finds("total", given)]
            assert model.variance(best) <= min(map(model.variance, valid)) + 1e-9


@for_any(seeds)
def test_instruments_give_the_effect_and_none_is_missed(either_way, seed):
    for dag, [x, *_], [y, *_], _ in studies(seed):
        model = Linear(dag, [x], [y])
        carriers = set(dag.descendants(x)) & {y, *dag.ancestors(y)}
        barred = carriers.union([x, y], dag.hidden, *map(dag.descendants, carriers))

        def works(z, given, model=model):
            on_x, on_y = model.partial([z], model.xs + model.ys, given)[0]
            return abs(on_x) > 1e-9 and abs(on_y / on_x - model.total.item()) < 1e-7

        found = dag.instruments(x, y)
        for z in set(dag.variables) - barred:
            above = {*dag.ancestors(y), *dag.ancestors(z)} - barred - {z}
            assert (z in found) == any(works(z, given) for given in subsets(above))
        assert all(works(z, given) for z, given in found.items())


@for_any(seeds)
def test_instruments_give_the_effect_among_selected_cases(seed):
    for dag, [x, *_], [y, *_], others in studies(seed, fewest=5):
        model = Linear(dag, [x], [y])
        for selected in others:
            for z, given in DAG(dag, selected=selected).instruments(x, y).items():
                on_x, on_y = model.partial([z], [x, y], list({*given, selected} - {z}))[0]
                assert on_y / on_x == pytest.approx(model.total.item(), abs=1e-7)


def test_selection_can_spoil_an_instrument():
    dag = DAG("I -> X -> Y; X <-> Y; X -> A; Y -> B; I -> C")
    found = {name: DAG(dag, selected=name).instruments("X", "Y") for name in "ABC"}
    assert found == {"A": {}, "B": {}, "C": {"I": (), "C": ()}}


EXPLANATIONS = {
    ("X -> Y; X <- Z -> Y", "Z"): """
        Valid: adjusting for Z leaves no open biasing path between X and Y.
          X <- Z -> Y
            Z blocks it as a fork: it is adjusted for.""",
    ("X -> Y; X <- Z -> Y", ()): """
        Not valid: the biasing path X <- Z -> Y is open.
          Z is a fork, and is not adjusted for.
        A valid set is Z.""",
    ("X -> Y; X <-> M <-> Y; M -> D", "D"): """
        Not valid: the biasing path X <-> M <-> Y is open.
          M is a collider, opened by its adjusted descendant D.
        No adjustment is needed.""",
    ("X -> M -> Y -> D", ("M", "D")): """
        Not valid: {M, D} must not be adjusted for.
          M carries the effect: X -> M -> Y.
          D follows from the outcome: Y -> D.
        No adjustment is needed.""",
    ("dag { U [latent] X <- U -> Y <- X }", ()): """
        Not valid, nor is any set: the biasing path X <- U -> Y cannot be blocked.
          U is a fork, and is hidden.""",
    ("dag { U [latent] X <- U -> M -> Y X -> M }", "U"): """
        Not valid: U must not be adjusted for.
          U is hidden.
        No set is valid: the biasing path X <- U -> M -> Y cannot be blocked.
          U is a fork, and is hidden.
          M is the middle of a chain, and is not adjusted for.
          M must not be adjusted for: the treatment affects it.""",
    ("Z -> X -> Y; X <-> Z <-> Y", ()): """
        Not valid, nor is any set: the biasing path X <-> Z <-> Y cannot be blocked.
          To block the others, adjust for Z. Then:
          Z is a collider, opened because it is adjusted for.""",
    ("dag { S [selected] X -> Y -> S }", ()): """
        Not valid, nor is any set: selection on S bears on Y, by Y -> S.
          No adjustment undoes that.""",
}


@pytest.mark.parametrize(("text", "adjusted"), EXPLANATIONS)
def test_a_verdict_explains_itself(text, adjusted):
    expected = dedent(EXPLANATIONS[text, adjusted]).strip()
    assert str(DAG(text).check_adjustment("X", "Y", adjusted)) == expected


def test_marks_are_the_defaults():
    dag = DAG("dag { X [e] Y [o] M [adjusted] X <- A -> M <- B -> Y <- X }")
    assert not dag.check_adjustment()
    assert dag.check_adjustment(adjusted=())
    assert sorted(dag.adjustment_sets()) == [("M", "A"), ("M", "B")]
    assert list(dag.adjustment_sets(exclude="M")) == [()]
    assert dag.adjustment_set("A", "M") == ()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda dag: dag.adjustment_sets("X", "Y", effect="Direct"), "Did you mean 'direct'"),
        (lambda dag: dag.adjustment_set("X", "Y", prefer="small"), "Did you mean 'smallest'"),
        (lambda dag: dag.adjustment_sets("X"), "marks no outcomes"),
        (lambda dag: dag.adjustment_sets([], "Y"), "at least one treatment"),
        (lambda dag: dag.adjustment_sets("U", "Y"), "'U' is hidden"),
        (lambda dag: dag.adjustment_sets("X", "Y", include="Z", exclude="Z"), "two sets"),
        (lambda dag: dag.instruments(["X", "Z"], "Y"), "one treatment"),
        (lambda dag: dag.identify("Y", "X", given="U"), "'U' is hidden"),
        (lambda dag: DAG(dag, selected="X").adjustment_set("X", "Y"), "does not vary"),
    ],
)
def test_a_bad_question_is_refused_at_once(ask, message):
    with pytest.raises(pgm.ModelError, match=message):
        ask(DAG("Z -> X -> Y <- U -> X", hidden="U"))


def test_large_graphs_have_dagittys_sets(corpus):
    graphs = json.loads(gzip.decompress((corpus / "causal/random_graphs.json.gz").read_bytes()))
    for case in graphs.values():
        if expected := case.get("minimal_adjustment_sets"):
            found = DAG(case["directed"]).adjustment_sets(case["exposure"], case["outcome"])
            assert sorted(map(sorted, found)) == sorted(sorted(map(int, s)) for s in expected)
