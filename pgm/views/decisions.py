"""Pictures of decision networks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from pgm.drawing.options import Options
from pgm.drawing.scene import Scene, Table
from pgm.drawing.text import count, joined, number, with_chance
from pgm.views.beliefs import add_beliefs
from pgm.views.protocols import Name, Network
from pgm.views.static import VIEWS, BayesNet, discrete_among, network_scene


class DecisionNetwork(Network, Protocol):
    """A directed model with decisions and utilities."""

    @property
    def decisions(self) -> Sequence[Name]: ...
    @property
    def utilities(self) -> Sequence[Name]: ...
    def solve(self) -> Any: ...
    def follow(self, policy: Any, /) -> BayesNet: ...


def decision_scene(model: DecisionNetwork, options: Options) -> Scene:
    """Return a decision network; for "policy" and "beliefs", under a policy.

    That is the optimal one unless `options` have another. A decision that is given overrides it.
    """
    options.check_view(*VIEWS, "policy")
    options.refuse("steps", of="a decision network")
    options.refuse("do", of="a decision network", advice="Set a decision in given=.")
    seen = {name: finding.value for name, finding in model._findings(options.given).items()}
    done = {name: seen.pop(name) for name in model.decisions if name in seen}
    options = replace(options, given=seen, do=done)
    scene = network_scene(model, options)
    scene.direction = "LR"
    if options.show in ("policy", "beliefs") or options.policy is not None:
        _add_outcome(scene, model, options)
    return scene


def _add_outcome(scene: Scene, model: DecisionNetwork, options: Options) -> None:
    """Add the rule of each decision, or all the beliefs, and what each utility can expect."""
    policy = options.policy
    kind = "given"
    if policy is None:
        policy = model.solve()
        kind = "optimal" if policy.exact else "locally optimal"
    net = model.follow(policy)
    if options.show == "beliefs":
        add_beliefs(scene, net, discrete_among(scene.nodes, model), options)
    else:
        for name in set(model.decisions) - options.do.keys():
            scene.change(name, body=_rule(net, name, options))
    total = 0.0
    for name in model.utilities:
        chances = [1.0]
        if parents := model.parents(name):
            chances = net.query(parents, given=options.given, do=options.do).to_numpy()
        expected = float(np.dot(chances, model.node(name).values))
        scene.change(name, note=f"E = {number(expected, 5, options.digits)}")
        total += expected
    caption = f"expected utility {number(total, 6, options.digits)} under the {kind} policy"
    if options.do:
        caption += f", overridden at {joined(options.do)}"
    scene.captions.append(caption)


def _rule(net: BayesNet, decision: Name, options: Options) -> Table:
    """Return the action, or the chances of the actions, for each observation that can arise."""
    actions = net.states(decision)
    parents = net.parents(decision)
    rules = net.node(decision).values

    def choice(row: int) -> str:
        pairs = zip(actions, rules[row], strict=True)
        return joined(with_chance(*pair, options.digits) for pair in pairs if pair[1])

    if not parents:
        return Table([], [["do", choice(0)]], keys=1)
    levels = [net.states(parent) for parent in parents]
    arises = net.query(parents, do=options.do).to_numpy() > 0
    shown = np.arange(len(arises))
    if options.max_rows is not None and options.max_rows < len(shown):
        shown = np.flatnonzero(arises)[: options.max_rows]
    rows = []
    for row in shown.tolist():
        case = zip(levels, np.unravel_index(row, list(map(len, levels))), strict=True)
        rows.append(
            [*(str(states[int(at)]) for states, at in case), choice(row) if arises[row] else "–"]
        )
    faded = frozenset(np.flatnonzero(~arises[shown]).tolist())
    remarks = ["– never arises under this policy"] if faded else []
    if more := int(arises.sum() - arises[shown].sum()):
        remarks.append(f"… {count(more, 'more row')}")
    if never := int((~arises).sum()) - len(faded):
        remarks.append(f"{'and' if more else '…'} {count(never, 'row')} that cannot arise")
    return Table([*map(str, parents), "do"], rows, len(parents), " ".join(remarks), faded)
