"""No overlap, clipped label or crooked row, whoever works out the positions."""

from itertools import combinations

import numpy as np
import pytest

import pgm
from tests.drawing.reading import Picture

NAMES = ["X", "Battery", "WWWWWW", "Illi", "Температура", "a very long name indeed"]


def random_chain(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 13)
    weights = rng.random((size, size)) * (rng.random((size, size)) < rng.choice([0.1, 0.25]))
    weights += np.diag(weights.sum(axis=1) == 0)
    states = [f"{rng.choice(NAMES)}{n}" for n in range(size)]
    return pgm.MarkovChain(weights / weights.sum(axis=1, keepdims=True), states=states)


def random_dynamic(seed):
    rng = np.random.default_rng(seed)
    names = rng.permutation(NAMES)[: rng.integers(1, 5)].tolist()
    initial, transition = [], []
    for at, name in enumerate(names):
        candidates = ["Season", *names[:at], *(f"{other}[t-1]" for other in names)]
        parents = [each for each in candidates if rng.random() < 0.35]
        initial.append(pgm.CPT(name, [0.5, 0.5]))
        transition.append(pgm.CPT(name, np.full([2] * (len(parents) + 1), 0.5), parents))
    return pgm.DynamicBayesNet(initial, transition, [pgm.CPT("Season", [0.5, 0.5])])


def crossings(line, others):
    """Return how often the broken `line` crosses those in the rows of `others`."""

    def straddles(p, q, r, s):
        along = (q - p).conjugate()
        return (along * (r - p)).imag * (along * (s - p)).imag < 0

    mine = line[:-1, None], line[1:, None]
    theirs = others[:, :-1].ravel(), others[:, 1:].ravel()
    return int((straddles(*mine, *theirs) & straddles(*theirs, *mine)).sum())


def assert_no_nodes_overlap(picture):
    for first, second in combinations(picture.nodes.values(), 2):
        a, b = first.box, second.box
        assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1], (first.title, second.title)


def assert_arcs_touch_their_nodes_and_no_others(picture):
    def level(node, points):
        left, top, right, bottom = node.box
        away = points - node.centre
        return np.hypot(away.real / (right - left), away.imag / (bottom - top)) * 2

    for arc in picture.arcs:
        tail = picture.nodes[arc.title.split("->")[0]]
        assert 0.9 < level(tail, arc.line[0]) < 1.45, arc.title
        for node in picture.nodes.values():
            assert level(node, arc.line).min() > 0.9, (arc.title, node.title)


@pytest.mark.parametrize("seed", range(8))
def test_a_random_chain_is_drawn_cleanly(seed):
    picture = Picture(random_chain(seed).draw(show="stationary" if seed % 2 else "structure"))
    assert_no_nodes_overlap(picture)


@pytest.mark.parametrize("seed", range(9))
def test_a_random_dynamic_network_has_straight_rows_and_columns(seed):
    model = random_dynamic(seed)
    picture = Picture(model.draw(steps=3, show=("structure", "tables", "beliefs")[seed % 3]))
    assert_no_nodes_overlap(picture)
    assert_arcs_touch_their_nodes_and_no_others(picture)
    centres = np.array(
        [[picture.nodes[f"{v}[{t}]"].centre for t in range(3)] for v in model.variables[1:]]
    )
    assert np.ptp(centres.imag, axis=1).max() < 0.1
    assert np.ptp(centres.real, axis=0).max() < 0.1
    assert (np.diff(centres.real) > 0).all()


def test_a_birth_and_death_chain_is_one_row():
    moves = {n: {n: 1} if n in (0, 6) else {n - 1: 0.6, n + 1: 0.4} for n in range(7)}
    picture = Picture(pgm.MarkovChain(moves).draw())
    centres = np.array([picture.nodes[str(n)].centre for n in range(7)])
    assert np.ptp(centres.imag) < 0.1
    assert (np.diff(centres.real) > 0).all()
    assert_arcs_touch_their_nodes_and_no_others(picture)


@pytest.mark.parametrize("moves", [np.roll(np.eye(7), 1, axis=1), np.full((5, 5), 0.2)])
def test_a_cycle_of_states_or_a_few_that_are_all_joined_make_a_ring(moves):
    picture = Picture(pgm.MarkovChain(moves).draw())
    centres = np.array([node.centre for node in picture.nodes.values()])
    assert np.ptp(abs(centres - centres.mean())) < 0.2
    assert_no_nodes_overlap(picture)
    assert_arcs_touch_their_nodes_and_no_others(picture)


def test_a_lattice_of_factors_is_a_lattice():
    pairs = [(n, n + step) for n in range(9) for step in (1, 3) if n + step < 9]
    factors = [
        pgm.Factor(np.ones((2, 2)), {a: (0, 1), b: (0, 1)}) for a, b in pairs if b - a == 3 or b % 3
    ]
    nodes = Picture(pgm.MarkovNetwork(factors).draw()).nodes
    centres = np.array([nodes[str(n)].centre for n in range(9)]).reshape(3, 3)
    sides = np.concatenate([np.diff(centres).ravel(), np.diff(centres.T).ravel()])
    assert ((sides / abs(sides)) ** 4).real.min() > np.cos(4 * np.radians(5))


@pytest.mark.parametrize(
    ("pairs", "rows"), [(["AB", "BC", "CD", "DA"], 2), (["AB", "BC", "CD"], 1)]
)
def test_a_cycle_of_factors_is_a_square_and_a_chain_is_a_row(pairs, rows):
    factors = [pgm.Factor(np.ones((2, 2)), dict.fromkeys(pair, (0, 1))) for pair in pairs]
    picture = Picture(pgm.MarkovNetwork(factors).draw(show="beliefs"))
    assert len({round(node.centre.imag / 5) for node in picture.nodes.values()}) == rows
    assert not any(crossings(a.line, b.line[None]) for a, b in combinations(picture.arcs, 2))


def test_the_long_arcs_of_a_second_order_chain_do_not_cross():
    dag = pgm.DAG((f"X[{t - lag}]", f"X[{t}]") for t in range(6) for lag in (1, 2) if t >= lag)
    lines = [arc.line for arc in Picture(dag.draw()).arcs]
    assert not any(crossings(a, b[None]) for a, b in combinations(lines, 2))


def test_crossings_are_counted():
    zigzag = np.array([1j, 1 - 1j, 2 + 1j])
    assert crossings(zigzag, np.array([[-1, 3], [5j, 3 + 5j]])) == 2


def test_larger_text_gets_larger_nodes_further_apart():
    picture = Picture(random_dynamic(3).draw(steps=2, node_attr={"fontsize": 30}))
    assert_no_nodes_overlap(picture)
    assert_arcs_touch_their_nodes_and_no_others(picture)


@pytest.mark.parametrize("direction", ["down", "right"])
@pytest.mark.parametrize("middle", ["Smoke", "Cancer"])
def test_bidirected_arcs_do_not_share_an_arrowhead(middle, direction):
    dag = pgm.DAG(f"Smoke -> Tar -> Cancer; Smoke <-> Cancer; Tar <-> {middle}")
    first, second = (arc.line for arc in Picture(dag.draw(direction=direction)).arcs if arc.dashed)
    assert abs(first[:, None] - second).min() > 8
