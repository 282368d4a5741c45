"""The commands that check a study's assumptions. Each exits with status 1 if the answer is no."""

from argparse import Namespace
from itertools import islice
from textwrap import indent
from typing import Any, NamedTuple

from pgm.cli.inputs import DATA_OPTIONS, chosen, kind_of, read_claims, read_model, read_rows
from pgm.cli.report import Report
from pgm.errors import ModelError, PGMError, count_of
from pgm.formats.source import located
from pgm.graph.adjustment_verdict import AdjustmentVerdict
from pgm.graph.dag import DAG
from pgm.graph.text import spell_all
from pgm.learning.structure.checking import check_data
from pgm.networks.bayes_net import BayesNet
from pgm.networks.markov_network import MarkovNetwork

_TEST_OPTIONS = ("alpha", "skip_missing", "weights", "kinds")


class _Check(NamedTuple):
    claim: str
    holds: bool
    reason: str


def run_check(options: Namespace) -> Report:
    """Check claims of independence, an adjustment set or data, and exit with 1 if any fails."""
    model = directed(read_model(options))
    for needed, others in (
        ("adjust", ("treatment", "outcome", "effect")),
        ("data", (*_TEST_OPTIONS, "ignore", *DATA_OPTIONS)),
    ):
        if getattr(options, needed) is None and (given := chosen(options, *others)):
            raise PGMError(f"--{next(iter(given)).replace('_', '-')} goes with --{needed}.")
    facts: dict[str, Any] = {"claims": []}
    checks = []
    for claim, place in read_claims(options):
        try:
            verdict = model.check(claim)
        except PGMError as error:
            raise located(place, error) if place else error from None
        checks.append(_Check(claim, verdict.holds, str(verdict)))
        facts["claims"].append(checks[-1]._asdict() | {"path": verdict.path})
    if options.adjust is not None:
        checks.append(_check_adjustment(adjustment_verdict(model, options), facts))
    if options.data:
        checks.append(_check_data(_graph(model), options, facts))
    if not checks:
        raise PGMError('Give a claim such as "A _|_ B | C", or --file, --adjust or --data.')
    failed = [check for check in checks if not check.holds]
    texts = [
        f"{'ok' if check.holds else 'FALSE':<7}{check.claim}\n{indent(check.reason, ' ' * 7)}"
        for check in (failed if options.quiet else checks)
    ]
    if texts:
        texts.append(f"{len(checks) - len(failed)} of {len(checks)} hold.")
    return Report("\n".join(texts), {"holds": not failed} | facts, status=int(bool(failed)))


def adjustment_verdict(model: object, options: Namespace) -> AdjustmentVerdict:
    """Return the verdict on the variables after --adjust, or with none, on the marked ones."""
    dag = _graph(model)
    adjusted = _names(options.adjust, dag) if options.adjust else None
    return dag.check_adjustment(
        adjusted=adjusted, **chosen(options, "treatment", "outcome", "effect")
    )


def _check_adjustment(verdict: AdjustmentVerdict, facts: dict[str, Any]) -> _Check:
    keys = ("treatment", "outcome", "adjusted", "holds", "path", "forbidden")
    facts["adjustment"] = {key: getattr(verdict, key) for key in keys} | {"reason": str(verdict)}
    return _Check(
        f"adjust for {spell_all(verdict.adjusted) or 'nothing'}", verdict.holds, str(verdict)
    )


def _check_data(dag: DAG, options: Namespace, facts: dict[str, Any]) -> _Check:
    rows = read_rows(options.data, options, empty_rows="skip")
    tests = facts["tests"] = check_data(dag, rows, **chosen(options, *_TEST_OPTIONS))
    rejected = tests[tests["rejected"]]
    lines = [f"{len(rejected):,} of {len(tests):,} implied independences are rejected."]
    lines += [
        f"  {test.claim} (adjusted p = {test.p_adjusted:.2g})" for test in rejected.itertuples()
    ]
    if sparse := tests["too_sparse"].sum():
        lines.append(f"The data is too sparse to test {sparse:,} of them well.")
    return _Check(f"the graph fits {options.data}", rejected.empty, "\n".join(lines))


def run_adjust(options: Namespace) -> Report:
    """List the minimal sets to adjust for, and exit with 1 if there is none."""
    dag = _graph(read_model(options))
    if options.ends and (len(options.ends) != 2 or options.treatment or options.outcome):
        raise PGMError("Name one treatment and one outcome, or use --treatment and --outcome.")
    asked: dict[str, Any] = dict(zip(("treatment", "outcome"), options.ends, strict=False))
    asked |= chosen(options, "treatment", "outcome", "effect")
    limits: dict[str, Any] = {
        key: _names(words, dag) for key, words in chosen(options, "include", "exclude").items()
    }
    limit = count_of("--limit", options.limit, least=1)
    if options.prefer:
        found = dag.adjustment_set(prefer=options.prefer, **asked, **limits)
        sets = [] if found is None else [found]
    else:
        sets = list(islice(dag.adjustment_sets(**asked, **limits), limit + 1))
    if not sets:
        reason = _why_no_set(dag, asked, limits.get("include", []), limits.get("exclude", []))
        return Report(reason, {"sets": [], "more": False, "reason": reason}, status=1)
    lines = ["{" + spell_all(each) + "}" for each in sets[:limit]]
    if more := len(sets) > limit:
        lines.append("There are more: raise --limit.")
    return Report("\n".join(lines), {"sets": sets[:limit], "more": more})


def _why_no_set(dag: DAG, asked: dict[str, Any], include: list[str], exclude: list[str]) -> str:
    """Return the verdict on what every set had to hold, were the excluded variables hidden."""
    marked = dag.check_adjustment(**asked).adjusted
    required = [name for name in marked if name not in exclude] + include
    verdict = DAG(dag, hidden=exclude).check_adjustment(adjusted=required, **asked)
    lines = [f"No valid set holds {{{spell_all(verdict.adjusted)}}}."] if required else []
    lines.append(str(verdict))
    if exclude:
        lines.append(f"Here {{{spell_all(exclude)}}} counts as hidden, because of --exclude.")
    return "\n".join(lines)


def run_identify(options: Namespace) -> Report:
    """Print the formula for an effect, and exit with 1 if it has none."""
    dag = _graph(read_model(options))
    words = {
        "outcome": options.outcomes + options.outcome,
        "do": options.do,
        "given": options.given,
    }
    found = dag.identify(**{key: _names(each, dag) for key, each in words.items() if each})
    facts = {"identified": bool(found), "latex": found.latex, "hedge": found.hedge}
    facts["formula" if found else "reason"] = str(found)
    return Report(found.latex if found and options.latex else str(found), facts, int(not found))


def directed(model: Any) -> Any:
    """Return `model` if claims can be checked on it."""
    if isinstance(model, MarkovNetwork):
        raise ModelError("Claims are checked on a directed graph, and this is a MarkovNetwork.")
    return model


def _graph(model: object) -> DAG:
    if isinstance(model, BayesNet):
        return model._causal_graph
    if not isinstance(model, DAG):
        raise ModelError(f"This needs a graph or a Bayes net, and this is {kind_of(model)}.")
    return model


def _names(words: list[str], dag: DAG) -> list[Any]:
    """Return the variables in `words`, which may also list them between commas."""
    known = set(map(str, dag.variables))
    pieces = ([word] if word in known else word.split(",") for word in words)
    return [name.strip() for piece in pieces for name in piece if name.strip()]
