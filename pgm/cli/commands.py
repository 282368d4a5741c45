"""The commands. Each calls the library, and words its answer."""

import re
from argparse import Namespace
from typing import Any, cast

import pandas as pd

from pgm.cli.causal import adjustment_verdict, directed
from pgm.cli.inputs import (
    DATA_OPTIONS,
    FIT_OPTIONS,
    chosen,
    kind_of,
    read_evidence,
    read_model,
    read_output,
    read_rows,
    unrolled,
)
from pgm.cli.report import Report, aligned, rows_of, table
from pgm.drawing.text import count, joined
from pgm.errors import EvidenceError, ModelError, PGMError, listing
from pgm.formats import uai
from pgm.formats.models import format_of, save
from pgm.formats.native.nodes import write_node
from pgm.formats.source import extension, within
from pgm.graph.dag import DAG
from pgm.graph.description import ROLES
from pgm.learning.fitting import fit
from pgm.networks.bayes_net import BayesNet
from pgm.networks.decision_network import DecisionNetwork
from pgm.networks.markov_network import MarkovNetwork
from pgm.networks.normal_mixture import NormalMixture
from pgm.networks.timeline import Timeline
from pgm.nodes.gaussian import Gaussian
from pgm.templates.markov_chain import MarkovChain
from pgm.templates.mdp import MDP
from pgm.templates.pomdp import POMDP

_MARKS = ("hidden", "bidirected", *ROLES)


def run_info(options: Namespace) -> Report:
    """List a model's variables, with their states and parents."""
    model = read_model(options)
    facts: dict[str, Any] = {"kind": type(model).__name__}
    if isinstance(model, MDP | POMDP):
        last = "terminal" if isinstance(model, MDP) else "observations"
        facts |= {key: getattr(model, key) for key in ("discount", "states", "actions", last)}
        return Report(repr(model), facts)
    variables = [_variable(model, name) for name in model.variables]
    if isinstance(model, MarkovNetwork):
        link, links = "factor", len(model.factors)
    else:
        link, links = "arc", sum(len(variable["parents"]) for variable in variables)
    columns = list(variables[0]) if variables else []
    rows = [[_cell(variable[column]) for column in columns] for variable in variables]
    heading = f"{facts['kind']}: {count(len(variables), 'variable')}, {count(links, link)}"
    marks = {key: held for key in _MARKS if (held := getattr(model, key, None))}
    lines = [heading, aligned([columns, *rows])]
    lines += [f"{key}: {', '.join(map(_marked, held))}" for key, held in marks.items()]
    return Report("\n".join(lines), facts | {f"{link}s": links, "variables": variables} | marks)


def _marked(entry: Any) -> str:
    return " <-> ".join(map(str, entry)) if isinstance(entry, tuple) else str(entry)


def _variable(model: Any, name: Any) -> dict[str, Any]:
    if isinstance(model, DAG):
        return {"name": name, "parents": model.parents(name)}
    if isinstance(model, MarkovNetwork):
        return {"name": name, "states": model.states(name)}
    node = model.node(name)
    states = tuple(node._domain or ())
    return {"name": name, "type": type(node).__name__, "parents": node.parents, "states": states}


def _cell(value: Any) -> str:
    return joined(value, most=8) if isinstance(value, tuple) else str(value)


def run_query(options: Namespace) -> Report:
    """Print the probabilities of variables, given evidence."""
    model = read_model(options)
    if options.accept_tables and hasattr(model, "accept_tables"):
        model = model.accept_tables()
    variables, steps = options.variables, options.steps
    if options.data:
        return _query_rows(unrolled(model, steps), options)
    if given := chosen(options, "by", "unknown", "ignore", *DATA_OPTIONS):
        raise PGMError(f"--{next(iter(given))} is for the file that --data names.")
    if steps is None and isinstance(model, Timeline):
        named = re.findall(r"\[(\d{1,18})\]", " ".join(variables + options.given + options.do))
        steps = max((int(step) + 1 for step in named), default=None)
    model = unrolled(model, steps)
    if not isinstance(model, BayesNet | MarkovNetwork):
        advice = "Use pgm fit." if isinstance(model, DAG) else "Use pgm solve."
        if isinstance(model, Timeline):
            advice = "Name a step, or add --steps N or --data FILE."
        raise ModelError(f"This is {kind_of(model)}, which cannot be queried as it is. {advice}")
    words = [f"{v}={s}" for v, s in uai.read_evidence(options.evid).items()] if options.evid else []
    known: dict[str, Any] = {"given": read_evidence(words + options.given, model)}
    if options.do:
        known["do"] = read_evidence(options.do, model)

    if options.most_likely:
        best = model.most_likely(variables or None, **known)
        rows = [("variable", "state"), *best.states.items()]
        facts = {"states": best.states, "log_probability": best.log_probability}
        return Report(f"{aligned(rows)}\nlog probability {best.log_probability:.6g}", known | facts)
    if options.joint:
        joint = model.query(variables or list(model.variables), **known)
        if isinstance(joint, NormalMixture):
            numeric = joint._moments
            cov = cast(pd.DataFrame, joint.cov)
            text = f"{_numeric_text(numeric)}\n\n{_numeric_text(cov, 'covariance')}"
            facts = {"numeric": numeric.to_dict("index"), "cov": cov.to_dict()}
            return Report(text, known | facts)
        return Report(table(joint, "probability"), known | {"joint": rows_of(joint, "probability")})
    return _query_each(model, variables, known)


def _query_each(model: Any, variables: list[str], known: dict[str, Any]) -> Report:
    if variables:
        found = {v: model.query(v, **known) for v in variables if not _is_gaussian(model, v)}
        frames = [model.query([v], **known)._moments for v in variables if v not in found]
        numeric = pd.concat(frames or [pd.DataFrame()])
    else:
        marginals = model.marginals(**known)
        found = dict(marginals)
        numeric = marginals.numeric
    rows = [(v, *entry) for v, answer in found.items() for entry in answer.items()]
    texts = [aligned([("variable", "state", "probability"), *rows])] if rows else []
    facts = known | {"marginals": found}
    if len(numeric):
        texts.append(_numeric_text(numeric))
        facts["numeric"] = numeric.to_dict("index")
    return Report("\n\n".join(texts), facts)


def _is_gaussian(model: Any, variable: str) -> bool:
    return isinstance(model, BayesNet) and isinstance(model.node(variable), Gaussian)


def _numeric_text(frame: pd.DataFrame, heading: str = "variable") -> str:
    return aligned([(heading, *frame.columns), *frame.itertuples()])


def _query_rows(model: Any, options: Namespace) -> Report:
    if options.given or options.do or options.evid or len(options.variables) != 1:
        raise EvidenceError("With --data, name one variable, and put all the evidence in the file.")
    in_time = isinstance(model, Timeline)
    answer = getattr(model, "smooth" if in_time else "predict_proba", None)
    if answer is None:
        raise ModelError(f"This is {kind_of(model)}, which cannot answer for rows of data.")
    settings = chosen(options, "by", "unknown")
    if "by" in settings and not in_time:
        raise ModelError(f"--by is not for {kind_of(model)}.")
    [variable] = options.variables
    if _is_gaussian(model, variable):
        answer = model.predict
    beliefs = answer(read_rows(options.data, options), variable, **settings)
    if isinstance(beliefs, pd.Series):
        beliefs = beliefs.to_frame("mean")
    if beliefs.columns.nlevels > 1:
        beliefs.columns = [f"{statistic}[{entry}]" for statistic, entry in beliefs.columns]
    rows = [("row", *beliefs.columns), *beliefs.itertuples()]
    return Report(aligned(rows), {"variable": variable, "rows": beliefs})


def run_draw(options: Namespace) -> Report:
    """Draw a model, or the verdict on a claim."""
    subject = read_model(options)
    output = read_output(options)
    settings = chosen(
        options, "show", "around", "radius", "highlight", "direction", "title", "theme", "digits"
    )
    for kind, words in chosen(options, "given", "do").items():
        only_names = kind == "given" and not any("=" in word for word in words)
        settings[kind] = words if only_names else read_evidence(words, subject)
    if options.claim and options.adjust is not None:
        raise PGMError("Draw one verdict: that of --claim, or that of --adjust.")
    if options.adjust is None and (given := chosen(options, "treatment", "outcome", "effect")):
        raise PGMError(f"--{next(iter(given))} goes with --adjust.")
    if options.claim:
        subject = directed(unrolled(subject, options.steps)).check(options.claim)
    elif options.adjust is not None:
        subject = adjustment_verdict(subject, options)
    else:
        settings |= chosen(options, "steps")
    diagram = subject.draw(output, **settings)
    return _wrote(output) if output else Report(diagram.source.rstrip(), {"dot": diagram.source})


def _wrote(output: str) -> Report:
    return Report(f"Wrote {output}", {"output": output})


def run_solve(options: Namespace) -> Report:
    """Find the best policy of a decision network or (PO)MDP, or a chain's stationary shares."""
    if extension(options.model) in (".csv", ".tsv"):
        if options.discount is None:
            raise ModelError("An MDP's table does not hold its discount. Add --discount.")
        if options.steps is not None or options.memory:
            raise ModelError("--steps and --memory are not for an MDP. Give it --horizon N.")
        model: Any = MDP(read_rows(options.model, options, empty_rows="skip"), options.discount)
    else:
        model = unrolled(read_model(options), options.steps, options.memory)
    if isinstance(model, POMDP):
        return _solve_pomdp(model, options)
    if options.timeout is not None:
        raise ModelError(f"--timeout is for a POMDP, and this is {kind_of(model)}.")
    if isinstance(model, MDP):
        return _solve_mdp(model, options)
    if given := chosen(options, "discount", "horizon", "tol"):
        raise ModelError(f"--{next(iter(given))} is for an MDP, and this is {kind_of(model)}.")
    if isinstance(model, MarkovChain):
        shares = model.stationary()
        return Report(table(shares, "probability"), {"stationary": shares})
    if not isinstance(model, DecisionNetwork):
        advice = "Add --steps N if it has decisions." if isinstance(model, Timeline) else ""
        raise ModelError(f"This is {kind_of(model)}, which has no policy to find. {advice}")
    return _solve_decisions(model)


def _solve_decisions(network: DecisionNetwork) -> Report:
    best = network.solve()
    rules = {
        name: rule if isinstance(rule, pd.Series) else pd.Series([rule], dtype=object)
        for name, rule in best.policy.items()
    }
    heading = f"Expected utility {best.expected_utility:.10g}"
    heading += "" if best.exact else ", which may be only a local optimum"
    policy = {name: rows_of(rule, "action") for name, rule in rules.items()}
    return Report(
        "\n\n".join([heading, *(table(rule, name) for name, rule in rules.items())]),
        {"expected_utility": best.expected_utility, "exact": best.exact, "policy": policy},
    )


def _solve_mdp(mdp: MDP, options: Namespace) -> Report:
    mdp = mdp if options.discount is None else mdp.with_discount(options.discount)
    best = mdp.solve(**chosen(options, "tol", "horizon"))
    values, policy = best.values, best.policy
    facts = {"values": values, "policy": policy, "error_bound": best.error_bound}
    if isinstance(values, pd.DataFrame):
        values, policy = values.iloc[0], policy.iloc[0]
    rows = zip(values.index, values, ["" if pd.isna(a) is True else a for a in policy], strict=True)
    return Report(aligned([("state", "value", "action"), *rows]), facts)


def _solve_pomdp(model: POMDP, options: Namespace) -> Report:
    if options.discount is not None:
        mdp, observations, sensor, initial = model._parts
        model = POMDP._restore(mdp.with_discount(options.discount), observations, sensor, initial)
    best = model.solve(**chosen(options, "tol", "horizon", "timeout"))
    vectors = [{"action": action, "values": row} for action, row in best.vectors().iterrows()]
    facts = {"lower": best.lower, "upper": best.upper, "converged": best.converged}
    return Report(repr(best), facts | {"action": best.action(), "vectors": vectors})


def run_fit(options: Namespace) -> Report:
    """Fit the tables of a model or graph to data."""
    model = read_model(options)
    output = read_output(options)
    if output:
        with within(output):
            format_of(output)  # Before the work, and not after.
    # Outside time, a blank line changes no estimate, whatever it stands for.
    defaults = {} if isinstance(model, Timeline) else {"empty_rows": "skip"}
    rows = read_rows(options.data, options, **defaults)
    fitted = fit(model, rows, **chosen(options, *FIT_OPTIONS))
    training = fitted.training
    facts = {
        "rows": len(rows),
        "log_likelihood": training.log_likelihoods[-1],
        "converged": training.converged,
        "unseen": training.unseen,
    }
    texts = [f"Fitted to {len(rows):,} rows: log-likelihood {facts['log_likelihood']:.10g}"]
    texts += [
        f"No data for these rows of {v}: {listing(keys)}" for v, keys in training.unseen.items()
    ]
    if training.floored:
        facts["floored"] = training.floored
        texts.append(f"These have a variance on its floor: {listing(list(training.floored))}")
    if output:
        save(fitted, output)
        return Report("\n".join([*texts, f"Wrote {output}"]), facts | {"output": output})
    facts["nodes"] = [write_node(node) for node in fitted.nodes]
    return Report("\n\n".join(["\n".join(texts), *map(repr, fitted.nodes)]), facts)


def run_convert(options: Namespace) -> Report:
    """Save a model in another format."""
    if (output := read_output(options)) is None:
        raise PGMError("Name the file to write, as in pgm convert asia.net asia.bif.")
    save(unrolled(read_model(options), options.steps, options.memory), output)
    return _wrote(output)
