"""MDPs and decision networks against their peers."""

from functools import partial

import numpy as np
from scipy import sparse

import pgm
from pgm.gallery import decisions as gallery
from tests.benchmarks.harness import Result, clock, close, race, row
from tests.benchmarks.rows_chains import costs

TOL = 1e-6


def dense(size, actions):
    rng = np.random.default_rng(size + actions)
    matrices = rng.random((actions, size, size)) ** 4
    return matrices / matrices.sum(axis=2, keepdims=True), rng.random((size, actions))


def scattered(size, actions, width):
    """Each action leads to a few states at random, so the process mixes quickly."""
    rng = np.random.default_rng(size + width)
    matrices = [
        moves(rng.integers(size, size=(size, width)), rng.dirichlet(np.ones(width), size))
        for _ in range(actions)
    ]
    return matrices, rng.random((size, actions))


def moves(targets, chances):
    size, width = targets.shape
    at = np.repeat(np.arange(size), width), targets.ravel()
    return sparse.csr_matrix((np.broadcast_to(chances, targets.shape).ravel(), at), (size, size))


def grid(side, goal):
    """A slippery grid, which mixes slowly: with a goal, or else with rewards at random."""
    y, x = np.divmod(np.arange(side * side), side)
    steps = [(1, 0), (0, 1), (-1, 0), (0, -1)]
    reached = np.column_stack(
        [np.clip(x + dx, 0, side - 1) + side * np.clip(y + dy, 0, side - 1) for dx, dy in steps]
    )
    rewards = np.random.default_rng(side).random((side * side, 4))
    if goal:
        rewards[:], rewards[side - 1], reached[side - 1] = -1, 0, side - 1
    matrices = [moves(reached[:, [a, a - 1, a - 3]], [0.8, 0.1, 0.1]) for a in range(4)]
    return matrices, rewards


def queue(size):
    """Customers come and go one at a time. Waiting costs, and so does faster service."""
    at = np.arange(size)
    reached = np.column_stack([np.maximum(at - 1, 0), np.minimum(at + 1, size - 1)])
    matrices = [moves(reached, [served, 1 - served]) for served in (0.45, 0.5, 0.6)]
    return matrices, -np.add.outer(at / 100, [0, 1, 5])


def quantecon_calls(matrices, rewards, discount):
    from quantecon.markov import DiscreteDP

    size, actions = rewards.shape
    states, chosen = np.divmod(np.arange(rewards.size), actions)
    if sparse.issparse(matrices[0]):
        rows = sparse.vstack(matrices, format="csr")[chosen * size + states]
    else:
        rows = np.stack(matrices, axis=1).reshape(-1, size)
    model = DiscreteDP(rewards.ravel(), rows, discount, states, chosen)
    # Its values are within half of epsilon.
    options = {"epsilon": 2 * TOL, "max_iter": 10**6}
    return lambda k: lambda: model.solve("mpi" if k else "pi", k=k, **options).v


def mdpsolver_seconds(matrices, rewards, discount, options):
    """Return its values and its own measure of solving time. A model that it has solved starts
    from the answer, so each timing needs a new one."""
    import mdpsolver

    def rows(part):
        by_action = [np.split(getattr(m, part), m.indptr[1:-1]) for m in matrices]
        return [[each.tolist() for each in state] for state in zip(*by_action, strict=True)]

    if sparse.issparse(matrices[0]):
        given = {"tranMatProbs": rows("data"), "tranMatColumns": rows("indices")}
    else:
        given = {"tranMatWithZeros": np.stack(matrices, axis=1).tolist()}
    for each in options:
        model = mdpsolver.model()
        model.mdp(discount=discount, rewards=rewards.tolist(), **given)
        model.solve(tolerance=TOL, **each)
        yield f"mdpsolver {each}", model.getValueVector(), model.getRuntime() / 1000


# Each has its discounts, and the evaluation passes that suit the peers best (0 for exact).
MDPS = {
    "dense 1,000 x 4": (lambda: dense(1000, 4), (0.9, 0.999), (3, 8)),
    "dense 1,000 x 20": (lambda: dense(1000, 20), (0.99,), (3, 8)),
    "random 100,000 x 4 x 5": (lambda: scattered(100_000, 4, 5), (0.9, 0.999), (5, 12)),
    "random 100,000 x 3 x 2": (lambda: scattered(100_000, 3, 2), (0.99,), (20, 40)),
    "goal grid 100,000": (lambda: grid(316, goal=True), (0.9, 0.999), (20,)),
    "reward grid 100,000": (lambda: grid(316, goal=False), (0.9, 0.99), (40,)),
    "queue 100,000": (lambda: queue(100_000), (0.99,), (0, 100)),
}


@row("mdp", "MDP to 1e-6", mean=3, worst=1.5)
def mdps(options):
    for name, (build, discounts, depths) in MDPS.items():
        for discount in discounts:
            if options.wants(case := f"{name}, discount {discount}"):
                yield race_mdp(case, *build(), discount, depths)


def race_mdp(case, matrices, rewards, discount, depths):
    model = pgm.MDP.from_arrays(matrices, rewards, discount)

    def ours():
        best = model.solve(tol=TOL)
        return best.values, best.policy

    (values, _), seconds = clock(ours)
    call = quantecon_calls(matrices, rewards, discount)
    peers = [(f"QuantEcon k={k}", *clock(call(k))) for k in depths]
    # Where exact evaluation suits, mdpsolver, which only iterates, takes many seconds.
    if all(depths):
        peers += mdpsolver_seconds(matrices, rewards, discount, [{"parIterLim": depths[-1]}])
    for peer, theirs, _ in peers:
        if not close(values, theirs, 3 * TOL):
            print(f"    ({peer} is off by {np.abs(values - theirs).max():.1e})")
    assert any(close(values, theirs, 3 * TOL) for _, theirs, _ in peers), case
    peer, _, theirs = min(peers, key=lambda each: each[2])
    return Result(case, seconds, peer.split(" {")[0], theirs)


def staged(decisions, states=5, actions=3):
    """A state that each decision sees and moves on."""
    rng = np.random.default_rng(decisions)
    nodes = [pgm.CPT("S0", rng.dirichlet(np.ones(states)))]
    for at in range(decisions):
        family = [f"S{at}", f"D{at}"]
        nodes += [
            pgm.Decision(f"D{at}", range(actions), observes=f"S{at}"),
            pgm.Utility(f"U{at}", rng.normal(size=(states, actions)), family),
            pgm.CPT(f"S{at + 1}", rng.dirichlet(np.ones(states), (states, actions)), family),
        ]
    return pgm.DecisionNetwork(nodes)


def agrum_call(net):
    import pyagrum

    diagram = pyagrum.InfluenceDiagram()
    for node in net.nodes:
        variable = pyagrum.LabelizedVariable(node.name, "", len(node._domain or [0]))
        kinds = {pgm.CPT: "Chance", pgm.Decision: "Decision", pgm.Utility: "Utility"}
        getattr(diagram, f"add{kinds[type(node)]}Node")(variable)
    for node in net.nodes:
        for parent in reversed(node.parents):
            diagram.addArc(parent, node.name)
        if not isinstance(node, pgm.Decision):
            table = diagram.cpt if isinstance(node, pgm.CPT) else diagram.utility
            table(node.name).fillWith(node.values.ravel().tolist())

    def call(remember):
        engine = pyagrum.ShaferShenoyLIMIDInference(diagram)
        if remember:
            engine.addNoForgettingAssumption(list(net.decisions))
        engine.makeInference()
        return engine.MEU()["mean"], [engine.optimalDecision(name) for name in net.decisions]

    # It is quicker without the arcs of memory, where the drawn ones give the same answer.
    drawn = pyagrum.ShaferShenoyLIMIDInference(diagram).isSolvable()
    remember = not (drawn and close(call(False)[0], net.solve().expected_utility))
    return lambda: call(remember)


NETWORKS = {
    "umbrella": gallery.umbrella_decision,
    "delivery robot": gallery.delivery_robot,
    "oil wildcatter": gallery.oil_wildcatter,
    "fire alarm": gallery.fire_alarm_decision,
    "pig, 3 decisions": lambda: gallery.pig_breeding(4, memory=True),
    "pig, 6 decisions": lambda: gallery.pig_breeding(7, memory=True),
    "staged, 5 decisions": lambda: staged(5),
    "staged, 20 decisions": lambda: staged(20),
    "staged, 20 decisions of 30 states": lambda: staged(20, 30, 5),
}


@row("decisions", "Decision network", mean=3, worst=1.5)
def decision_networks(options):
    for case, build in NETWORKS.items():
        if options.wants(case):
            net = build()

            def ours(net=net):
                best = net.solve()
                return best.expected_utility, best.policy

            yield race(case, ours, {"pyAgrum": agrum_call(net)}, lambda a, b: close(a[0], b[0]))


@row(
    "decisions-growth",
    "Growth of MDPs: ten times the size at twelve times the cost",
    mean=1,
    worst=1,
)
def growth(options):
    world = gallery.grid_world(discount=0.99)

    def solving(matrices, rewards):
        return partial(pgm.MDP.from_arrays(matrices, rewards, 0.99).solve, TOL)

    cases = {
        "unrolled, 200 to 2,000 steps": lambda n: (
            lambda: world.unroll(200 * n, (1, 1)).solve().policy
        ),
        "horizon, 1,000 to 10,000 steps": lambda n: partial(world.solve, horizon=1000 * n),
        "random, 10,000 to 100,000 states": lambda n: solving(*scattered(10_000 * n, 4, 5)),
        "random, 100,000 to 1,000,000 states": lambda n: solving(*scattered(100_000 * n, 4, 5)),
        "goal grid, 10,000 to 100,000 states": lambda n: solving(*grid(int(100 * n**0.5), True)),
    }
    for case, call in cases.items():
        if options.wants(case):
            yield from costs(case, call(1), call(10))
