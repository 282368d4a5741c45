"""The commands, their options and their help."""

import argparse
from collections.abc import Callable
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from typing import Any, NoReturn

from pgm.cli import causal, commands, warm_up
from pgm.cli.report import Report
from pgm.errors import PGMError, repair

_MODEL = "a .bif, .xml, .net, .xdsl, .uai, .pomdp or .json file, which may be gzipped"
_GRAPH = f'{_MODEL}; a .dagitty file; or arrows such as "A -> B <- C", or a .dag file of them'
_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise PGMError(f"{message}. See {self.prog} --help.")


def parse(argv: list[str]) -> argparse.Namespace:
    """Return the options, among which `run` is the command."""
    top = _Parser(
        prog="pgm",
        description="Query, check, draw, solve, fit and convert probabilistic graphical models.",
        epilog="Each command has its own --help. The exit status is 0 for success, 1 if a check "
        "fails or an effect has no set or formula, and 2 for bad input.",
    )
    top.add_argument("--version", action="version", version=f"pgm {_version()}")
    group = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add in _info, _query, _check, _adjust, _identify, _draw, _solve, _fit, _convert, _compile:
        add(group)
    if argv and not argv[0].startswith("-"):
        if argv[0] not in group.choices:
            raise PGMError(f"There is no command {argv[0]!r}. {repair(argv[0], group.choices)}")
        return group.choices[argv[0]].parse_intermixed_args(argv[1:])
    return top.parse_args(argv)


def _version() -> str:
    try:
        return version("pgm")
    except PackageNotFoundError:
        return "(not installed)"


def _command(
    group: Any, run: Callable[[argparse.Namespace], Report], model: str, *examples: str
) -> argparse.ArgumentParser:
    name = run.__name__.removeprefix("run_")
    summary = run.__doc__
    parser: argparse.ArgumentParser = group.add_parser(
        name,
        help=summary,
        description=summary,
        epilog="\n".join(["examples:", *(f"  pgm {name} {each}" for each in examples)]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run, data=None, steps=None, memory=None)
    parser.add_argument("model", metavar="MODEL", help=model)
    parser.add_argument("--json", action="store_true", help="print JSON, with every digit")
    parser.add_argument(
        "--encoding", help="of the data file, or else the model's; by default UTF-8"
    )
    return parser


def _add_steps(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--steps", type=int, metavar="N", help="unroll a dynamic model to N steps")


def _add_memory(parser: argparse.ArgumentParser) -> None:
    what = "whether decisions remember, or know only the arcs that are drawn"
    parser.add_argument("--memory", choices=["yes", "no"], help=what)


def _add_by(parser: argparse.ArgumentParser) -> None:
    what = "a column that tells sequences apart; repeat it for several, or give '' for none"
    parser.add_argument("--by", metavar="COLUMN", action="append", help=what)


def _add_evidence(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_argument, metavar="NAME=STATE", **_SEVERAL)
    add("-g", "--given", "--evidence", help="what is observed")
    add("--do", help="what is set by intervention")


def _add_data_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading data")
    add = group.add_argument
    add("--missing", metavar="MARK", help="what else than an empty cell is missing", **_SEVERAL)
    add("--text", metavar="COLUMN", help="columns to keep as labels", **_SEVERAL)
    add("--ignore", metavar="COLUMN", help="columns to leave out", **_SEVERAL)
    add("--columns", metavar="NAME", nargs="+", help="the names, for a file with no header")
    add("--separator", metavar="CHARACTER", type=_tabbed, help="what is between cells, or \\t")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal point or comma")
    add("--skip", type=int, metavar="N", help="the number of lines above the header")
    add("--empty-rows", choices=["skip", "keep"], help="whether an empty row is an observation")


def _tabbed(word: str) -> str:
    return word.replace("\\t", "\t")


def _info(group: Any) -> None:
    _command(group, commands.run_info, _GRAPH, "alarm.bif")


def _query(group: Any) -> None:
    parser = _command(
        group,
        commands.run_query,
        _MODEL,
        "asia.bif lung --given smoke=yes xray=yes",
        'umbrella.json "Rain[2]" --given "Umbrella[2]=True"',
        "umbrella.json Rain --data days.csv",
    )
    add = parser.add_argument
    add("variables", metavar="VARIABLE", nargs="*", help="what to ask about; by default everything")
    _add_evidence(parser)
    add("--accept-tables", action="store_true", help="answer --do even where it is not identified")
    add("--evid", metavar="FILE", help="more observations, in a UAI evidence file")
    _add_steps(parser)
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--joint", action="store_true", help="print one joint distribution")
    mode("--most-likely", action="store_true", help="print the most likely joint state")
    mode("--data", metavar="FILE", help="answer for each row of a CSV file; smooth a dynamic model")
    add("--unknown", choices=["raise", "ignore"], help="what a label that is no state does")
    _add_by(parser)
    _add_data_options(parser)


def _check(group: Any) -> None:
    parser = _command(
        group,
        causal.run_check,
        _GRAPH,
        '"Rain -> Wet <- Hose" "Rain _|_ Hose" "not Rain _|_ Hose | Wet"',
        "study.dagitty --file assumptions.txt --data study.csv --quiet --adjust Age Sex",
    )
    add = parser.add_argument
    add("claims", metavar="CLAIM", nargs="*", help='a claim such as "A _|_ B, C | D"')
    add(
        "-f",
        "--file",
        "--claims",
        dest="files",
        metavar="FILE",
        action="append",
        default=[],
        help="a file with a claim on each line, and # before comments; - is standard input",
    )
    _add_adjusted(parser, "check that adjusting for these gives the effect")
    add("--data", metavar="FILE", help="test the graph's independences on a CSV file")
    add("--alpha", type=float, help="the most chance of rejecting a true graph; by default 0.05")
    add("--skip-missing", action="store_const", const=True, help="test on the rows that can be")
    add("--weights", metavar="COLUMN", help="the column of counts or weights")
    add("--kinds", metavar="COLUMN=KIND", help="what columns hold, where in doubt", **_SEVERAL)
    add("-q", "--quiet", action="store_true", help="print only what fails")
    _add_data_options(parser)


def _add_effect(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_argument, metavar="NAME", **_SEVERAL)
    add("--treatment", "--exposure", help="by default, the graph's exposure")
    add("--outcome", help="by default, the graph's")
    parser.add_argument("--effect", choices=["total", "direct"], help="by default, total")


def _add_adjusted(parser: argparse.ArgumentParser, what: str) -> None:
    what += "; with no names, for those that the graph marks as adjusted, if any"
    parser.add_argument("--adjust", metavar="NAME", nargs="*", action="extend", help=what)
    _add_effect(parser)


def _adjust(group: Any) -> None:
    parser = _command(
        group,
        causal.run_adjust,
        _GRAPH,
        "study.dagitty",
        '"X <- Z -> Y <- X" X Y --prefer smallest',
    )
    add = parser.add_argument
    add("ends", metavar="NAME", nargs="*", help="the treatment, and then the outcome")
    _add_effect(parser)
    add("--include", metavar="NAME", help="what every set must hold", **_SEVERAL)
    add("--exclude", metavar="NAME", help="what no set may hold", **_SEVERAL)
    add("--prefer", choices=["minimal", "smallest", "efficient"], help="print just this one set")
    add("--limit", type=int, default=100, metavar="N", help="the most sets to list; by default 100")


def _identify(group: Any) -> None:
    parser = _command(
        group, causal.run_identify, _GRAPH, "study.dagitty", '"X -> M -> Y; X <-> Y" Y --do X'
    )
    parser.add_argument("outcomes", metavar="OUTCOME", nargs="*", help="by default, the graph's")
    add = partial(parser.add_argument, metavar="NAME", **_SEVERAL)
    add("--outcome", help="the same, by name")
    add("--do", "--treatment", "--exposure", help="what is set; by default, the graph's exposure")
    add("-g", "--given", help="what is observed after the intervention")
    parser.add_argument("--latex", action="store_true", help="print the formula as LaTeX")


def _draw(group: Any) -> None:
    parser = _command(
        group,
        commands.run_draw,
        _GRAPH,
        "asia.bif asia.svg --show beliefs --given xray=yes",
        '"Rain -> Wet <- Hose" why.png --claim "Rain _|_ Hose | Wet"',
    )
    add = parser.add_argument
    _add_output(parser, "a .svg, .png, .pdf, .dot or .tex file; without one, DOT is printed")
    add("--show", help="structure (the default), tables, beliefs, policy, stationary, …")
    _add_evidence(parser)
    add("--claim", help="draw the verdict on this claim of independence")
    _add_adjusted(parser, "draw the verdict on adjusting for these")
    add("--around", metavar="NAME", nargs="+", help="draw only these and their neighbours")
    add("--radius", type=int, metavar="N", help="how many arcs away a neighbour may be")
    add("--highlight", metavar="NAME", nargs="+", help="pick these out")
    add("--direction", help="the way that arcs run: down, right, up or left")
    add("--title", help="a heading")
    add("--theme", help="light, dark or print")
    add("--digits", type=int, metavar="N", help="the decimal places of every number")
    _add_steps(parser)


def _add_output(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("output", metavar="OUTPUT", nargs="?", help=what)
    parser.add_argument("-o", "--output", dest="named", metavar="OUTPUT", help="the same, by name")


def _solve(group: Any) -> None:
    parser = _command(
        group,
        commands.run_solve,
        f"{_MODEL}; or an MDP's table of outcomes, as .csv or .tsv",
        "oil.xdsl",
        "lake.csv --discount 0.99",
        "hallway.pomdp --timeout 60",
    )
    add = parser.add_argument
    add("--discount", type=float, help="for an MDP or POMDP: 0 to 1; needed with a table")
    add("--horizon", type=int, metavar="N", help="for those: the number of steps, if limited")
    add("--tol", type=float, help="for those: how far a value may be from the truth")
    add("--timeout", type=float, metavar="SECONDS", help="for a POMDP: when to stop short")
    _add_memory(parser)
    _add_steps(parser)
    _add_data_options(parser)


def _fit(group: Any) -> None:
    parser = _command(
        group,
        commands.run_fit,
        _GRAPH,
        '"Region -> Cover" policies.csv fitted.bif',
        "start.json visits.csv fitted.json --by patient --pseudocount 1",
    )
    add = parser.add_argument
    add("data", metavar="DATA", help="a CSV or TSV file with a column for each variable")
    _add_output(parser, "the model file to write; without one, the tables are printed")
    add("--pseudocount", type=float, metavar="N", help="added to every count")
    add("--fixed", metavar="NAME", nargs="+", help="the nodes to leave as they are")
    _add_by(parser)
    add("--weights", metavar="COLUMN", help="the column of counts or weights")
    add("--kinds", metavar="COLUMN=KIND", help="categorical, gaussian, poisson, …", **_SEVERAL)
    add("--max-iter", type=int, metavar="N", help="the most updates that EM makes")
    add("--tol", type=float, help="EM stops when an update gains less log-likelihood")
    _add_data_options(parser)


def _convert(group: Any) -> None:
    parser = _command(
        group, commands.run_convert, _GRAPH, "asia.net asia.bif.gz", "rain.xdsl rain.bif --steps 5"
    )
    _add_output(parser, "the model file to write, whose extension names the format")
    _add_memory(parser)
    _add_steps(parser)


def _compile(group: Any) -> None:
    summary = warm_up.run_compile.__doc__
    parser = group.add_parser("compile", help=summary, description=summary)
    parser.set_defaults(run=warm_up.run_compile)
    parts = f"any of {', '.join(warm_up.JOBS)}; by default all"
    parser.add_argument("parts", nargs="*", metavar="PART", help=parts)
    parser.add_argument("--json", action="store_true", help="print the seconds as JSON")
