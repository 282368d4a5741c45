"""The questions about an answer, against our own `marginals`."""

from functools import partial

from tests.benchmarks.harness import Result, clock, row
from tests.benchmarks.networks import cases_of, networks
from tests.benchmarks.rows_queries import our_marginals


def against_marginals(options, ask):
    for name, net in networks(options):
        cases = cases_of(net, 5)
        _, ours = clock(lambda net=net, cases=cases: [ask(net, *case) for case in cases])
        _, theirs = clock(partial(our_marginals, net, cases))
        yield Result(name, ours / len(cases), "marginals", theirs / len(cases))


@row("sensitivity", "Sensitivity to every entry, against `marginals`", mean=0.2, worst=0.1)
def sensitivity(options):
    def ask(net, target, given):
        return net.sensitivity({target: net.states(target)[0]}, given)

    return against_marginals(options, ask)


@row("informative", "`informative`, against `marginals`", mean=0.2, worst=0.1)
def informative(options):
    return against_marginals(options, lambda net, target, given: net.informative(target, given))
