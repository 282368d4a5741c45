"""Each format's own rules, beyond the usual layout."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgm
from pgm.formats import bif
from pgm.formats.numbers import read_numbers
from pgm.formats.uai import read_evidence
from tests.formats.samples import FLAT, NAMED, SKI, random_nodes, ski

HEAD = SKI["bif"].partition("probability ( Glide")[0]
CHILD_SLOWEST = "0.9 0.6 0.15 0.2 0.7 0.45 0.1 0.4 0.85 0.8 0.3 0.55"


def changed(suffix, old, new):
    assert old in SKI[suffix]
    return SKI[suffix].replace(old, new)


@pytest.mark.parametrize(
    "text",
    [
        f'{HEAD} probability ( "Glide" "Wax" "Snow" ) {{ table {CHILD_SLOWEST} ; }}',
        f"{HEAD} probability(Glide|Wax,Snow){{(soft,wet):.9,.1; table 0 {CHILD_SLOWEST[3:]};}}",
        changed("bif", "(hard, icy)", "default 0 1; default"),
        changed("bif", "table 0.3", "default 0.3"),
        changed("bif", "table 0.3", "() 0.3"),
        changed("bif", "soft, hard", "soft, // a comment; } \n /* and\n another */ hard"),
        changed("bif", "{ type", '{ property at = (1, 2); property "a;b" http://x.org; type'),
        changed("bif", "{ }", "{ property fast = A{a|b}; property last }"),
        changed("bif", "(soft, dry)", "property checked yes; (soft dry)"),
        "Ski wax, by the club\n\n" + changed("bif", "variable Snow", "Some notes.\nvariable Snow"),
        "\n".join(SKI["bif"].split("\n")[4:] + SKI["bif"].split("\n")[:4]),
    ],
)
def test_bif_dialects(load, text):
    assert load("bif", text) == ski()


def test_bif_states_between_commas_may_have_spaces(load):
    net = load("bif", changed("bif", "soft", "very soft"))
    assert net.cpt("Glide").loc[("very soft", "dry"), "fast"] == 0.6


@given(st.integers(0, 2**32), st.booleans())
def test_bif_rows_read_the_same_however_their_labels_are_spaced(load, seed, rounded):
    net = pgm.BayesNet(random_nodes(np.random.default_rng(seed)))
    text = bif.write(net)
    for number in np.concatenate([node.values.ravel() for node in net.nodes]).tolist() * rounded:
        text = text.replace(f" {number!r},", f" {number:.5f},")
    usual, spaced = load("bif", text), load("bif", text.replace("(", "( "))
    assert (usual, usual.variables) == (spaced, spaced.variables)
    assert not any(node.values.flags.writeable for node in usual.nodes)


def test_xmlbif_02_has_the_child_slowest_and_labelled_rows(load):
    old = SKI["xml"].replace("DEFINITION", "PROBABILITY").replace("OUTCOME", "VALUE")
    old = old.replace("?xml version", "?XML VERSION").replace(' VERSION="0.3"', "")
    entry = "<ENTRY><VALUE>hard</VALUE><TABLE>0.1 0.2 0.7</TABLE></ENTRY>"
    rows = f"<GIVEN>Wax</GIVEN>{entry}<DEFAULT><TABLE>1 0 0</TABLE></DEFAULT>"
    old = old.replace(FLAT, CHILD_SLOWEST)
    assert load("xml", old) == ski()
    snow = load("xml", old.replace("<TABLE>0.5 0.3 0.2</TABLE>", rows)).node("Snow")
    assert snow.values.tolist() == [[1, 0, 0], [0.1, 0.2, 0.7]]


@pytest.mark.parametrize(
    "text",
    [
        changed("net", "(0.3 0.7)", "(3 % soft; }\n 7)"),
        changed("net", "data = (0.3", "data\n=\n(0.3").replace("(Wax)", "( Wax | )"),
        changed("net", "node Wax {", 'discrete node Wax { label = "5% \\"off\\" }"; at = "C:\\";'),
        changed("net", "(0.3 0.7);", "0.3 0.7; experience = 10; model_data = ();"),
        changed("net", "net { }", "class Ski { inputs = (); outputs = ();") + "} % Ski",
    ],
)
def test_net_dialects(load, text):
    assert load("net", text) == ski()


@pytest.mark.parametrize(
    ("more", "states"),
    [
        ("", ("0", "1")),
        ("subtype = boolean;", ("false", "true")),
        ("subtype = number; state_values = (2 4.5);", ("2", "4.5")),
        ("subtype = interval; state_values = (0 1 infinity);", ("0 - 1", "1 - infinity")),
    ],
)
def test_net_states_without_labels_take_their_values(load, more, states):
    net = load("net", f'node A {{ states = ("" ""); {more} }} potential (A) {{ }}')
    assert net.query("A").to_dict() == dict.fromkeys(states, 0.5)


def xdsl(*nodes, later=""):
    return f"<smile><nodes>{''.join(nodes)}</nodes><dynamic>{later}</dynamic></smile>"


def node(tag, name, states="", attributes="", **parts):
    inside = [f'<state id="{state}"/>' for state in states]
    inside += [f"<{key}>{text}</{key}>" for key, text in parts.items()]
    return f'<{tag} id="{name}" {attributes}>{"".join(inside)}</{tag}>'


COIN = node("cpt", "A", "yn", probabilities="0.25 0.75")
DIE = node("cpt", "B", "pqr", probabilities="0.5 0.25 0.25")
PLATE = 'dynamic="plate"'


def test_noisy_max_equals_the_earliest_of_independent_proposals(load):
    rows = np.random.default_rng(0).dirichlet([1, 1, 1], 6)
    parameters = " ".join(map(str, rows.ravel()))
    noisy = node(
        "noisymax", "C", "hlo", parents="A B", strengths="1 0 2 0 1", parameters=parameters
    )
    expected = np.zeros((2, 3, 3))
    for a, b, *proposed in itertools.product(range(2), *[range(3)] * 4):
        active = rows[[[1, 0].index(a), 2 + [2, 0, 1].index(b), 5]]
        expected[a, b, min(proposed)] += active[range(3), proposed].prod()
    values = load("xdsl", xdsl(COIN, DIE, noisy)).node("C").values
    np.testing.assert_allclose(values, expected.reshape(6, 3), rtol=1e-12)


def test_noisy_max_keeps_a_tiny_chance(load):
    noisy = node("noisymax", "C", "yn", parents="A", parameters="1e-30 1 0 1 0 1")
    assert load("xdsl", xdsl(COIN, noisy)).node("C").values.tolist() == [[1e-30, 1], [0, 1]]


def test_deterministic_nodes(load):
    fixed = node("deterministic", "C", "uv", parents="B", resultingstates="v u v")
    assert load("xdsl", xdsl(DIE, fixed)).query("C").tolist() == [0.25, 0.75]


def test_weighted_sums_multiply_along_every_path(load):
    utilities = [node("utility", name, parents="A", utilities="1 10") for name in "UVW"]
    inner = node("mau", "Inner", parents="U V", weights="2 3")
    outer = node("mau", "Outer", parents="Inner U", weights="5 -1")
    net = load("xdsl", xdsl(COIN, *utilities, inner, outer))
    assert [net.node(name).values.tolist() for name in "UVW"] == [[9, 90], [15, 150], [1, 10]]


def test_an_anchor_is_a_parent_at_the_first_step_alone(load):
    anchor = node("cpt", "A", "yn", 'dynamic="anchor"', probabilities="0.25 0.75")
    first = node("cpt", "X", "yn", PLATE, parents="A", probabilities="1 0 0 1")
    later = node("cpt", "X", "", 'order="1"', parents="X", probabilities="0 1 1 0")
    net = load("xdsl", xdsl(anchor, first, later=later)).unroll(2)
    assert (net.parents("X[0]"), net.parents("X[1]")) == (("A",), ("X[0]",))
    assert net.query("X[1]").tolist() == [0.75, 0.25]


def test_a_definition_serves_until_one_of_a_higher_order(load):
    first = node("cpt", "X", "yn", PLATE, probabilities="0.25 0.75")
    later = node("cpt", "X", "", 'order="2"', parents="X", probabilities="0 1 1 0")
    marginals = load("xdsl", xdsl(first, later=later)).unroll(5).marginals()
    assert [each["y"] for each in marginals.values()] == [0.25, 0.25, 0.75, 0.75, 0.25]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (xdsl(node("noisyadder", "N", "yn")), '<noisyadder id="N"> is a kind of node that is not'),
        (xdsl(COIN, node("mau", "M", expression="A*2")), "<expression>, which is not supported"),
        (xdsl(COIN, node("mau", "M", parents="A", weights="1")), "'A', which is not a utility"),
        (xdsl(COIN, node("deterministic", "D", "uv", resultingstates="w")), "D has no state 'w'"),
        (
            xdsl(COIN, node("noisymax", "N", "yn", parents="A", parameters="1 1 0 1 0 1")),
            "parameters of N must be a distribution",
        ),
        (
            xdsl(
                COIN, node("noisymax", "N", "y", parents="A", strengths="0 0", parameters="1 1 1")
            ),
            "strengths of N",
        ),
        (
            xdsl(
                node("cpt", "X", "y", PLATE, probabilities="1"),
                node("cpt", "T", "y", 'dynamic="terminal"', parents="X", probabilities="1"),
            ),
            '"T"> is a terminal node',
        ),
        (
            xdsl(COIN, later=node("cpt", "A", "", 'order="1"')),
            "'A', which is not a node of the plate",
        ),
    ],
)
def test_xdsl_features_that_cannot_be_read_are_named(load, text, cause):
    with pytest.raises(pgm.FormatError, match=cause):
        load("xdsl", text)


@pytest.mark.parametrize(
    "text",
    [
        changed("uai", "0.3 0.7\n\n", "0.3 0.6\n\n"),
        changed("uai", "0.9 0.1", "0 0"),
        changed("uai", "BAYES", "MARKOV # not directed"),
        "BAYES 2 2 2 2 2 0 1 2 1 0 4 1 0 0 1 4 1 0 0 1",
    ],
)
def test_uai_tables_that_make_no_bayes_net_stay_as_they_are(load, text):
    field = load("uai", text)
    assert isinstance(field, pgm.MarkovNetwork)
    last = field.factors[-1].values.ravel().tolist()
    assert last == list(map(float, text.split()[-len(last) :]))


def test_uai_keeps_constants_and_variables_in_no_factor(load):
    field = load("uai", "MARKOV 2 3 2 2 1 1 0 2 1 4 1 10")
    assert field.variables == (0, 1)
    assert field.log_partition() == pytest.approx(np.log(3 * 5 * 10))


def test_uai_evidence_with_and_without_a_count_of_samples(write):
    for text in "2 4 1 0 3", "1\n2 4 1 0 3":
        assert read_evidence(write("a.evid", text)) == {4: 1, 0: 3}
    assert read_evidence(write("a.evid", "0")) == {}
    with pytest.raises(pgm.FormatError, match="a count, then"):
        read_evidence(write("a.evid", "2 4 1"))


@pytest.mark.parametrize("suffix", NAMED)
def test_a_row_of_zeros_needs_parents_that_cannot_occur_together(load, tmp_path, suffix):
    def text(chance):
        nodes = [
            pgm.CPT("A", 0.5),
            pgm.CPT("B", {True: 1, False: chance}, "A"),
            pgm.CPT("C", [[[1, 0], [1, 0]], [[0.125, 0.875], [0, 1]]], ["A", "B"]),
        ]
        pgm.save(pgm.BayesNet(nodes), path := tmp_path / f"zeros.{suffix}")
        return path.read_text().replace("0.125", "0").replace("0.875", "0")

    assert load(suffix, text(0)).query("C").tolist() == [0.5, 0.5]
    with pytest.raises(pgm.FormatError, match="C is all zeros for A = False, B = True"):
        load(suffix, text(1e-320))


@pytest.mark.parametrize("suffix", SKI)
@pytest.mark.parametrize("ending", ["\r\n", "\r", "  \n\n"])
def test_files_as_windows_and_people_save_them(load, suffix, ending):
    text = "\ufeff" + ending + SKI[suffix].replace("\n", ending)
    assert load(suffix, text) == load(suffix, SKI[suffix])


@pytest.mark.parametrize("suffix", NAMED)
def test_another_encoding_is_named_and_never_guessed(load, suffix):
    content = changed(suffix, "soft", "mürbe").encode("cp1252")
    with pytest.raises(pgm.FormatError, match=r"line \d+: .*encoding"):
        load(suffix, content)
    assert load(suffix, content, encoding="cp1252").states("Wax") == ("mürbe", "hard")


def test_a_stray_byte_in_a_comment_does_no_harm(load):
    assert load("bif", b"// Kj\xe6rulff\n" + SKI["bif"].encode()) == ski()


@pytest.mark.parametrize("suffix", SKI)
def test_an_entry_that_rounding_took_below_zero_is_zero(load, suffix):
    text = SKI[suffix].replace("0.9", "1.00000012")
    net = load(suffix, re.sub(r" 0\.1\b", " -1.2e-7", text))
    assert net.nodes[-1].values[0].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("bif", SKI["xml"]),
        (
            "xml",
            changed("xml", "<OUTCOME>soft", "<!- OUTCOME are not used (see fast)->\n<OUTCOME>soft"),
        ),
        ("uai", "c made by hand\n" + changed("uai", "\n12\n", "\n c Glide, 3 of 3\nc\n12\n")),
    ],
)
def test_what_other_programs_bend_is_read(load, suffix, text):
    assert load(suffix, text) == (load("uai", SKI["uai"]) if suffix == "uai" else ski())


def test_xdsl_states_without_ids_take_their_intervals(load):
    flow = node("cpt", "F", ["", ""], intervals="0 2.5 inf", probabilities="0.25 0.75")
    assert load("xdsl", xdsl(flow)).query("F").to_dict() == {"0 - 2.5": 0.25, "2.5 - inf": 0.75}


def test_xdsl_by_agrum_has_the_first_parent_fastest(load):
    text = changed("xdsl", FLAT, "0.9 0.1 0.2 0.8 0.6 0.4 0.7 0.3 0.15 0.85 0.45 0.55")
    assert load("xdsl", text.replace("<genie ", '<genie app="aGrUM 3.3.1" ')) == ski()
    assert load("xdsl", changed("xdsl", "<genie ", '<genie app="GeNIe 5.0" ')) == ski()


@pytest.mark.parametrize("repeated", [True, False])
@pytest.mark.parametrize("count", [3, 3000])
def test_short_long_and_repeating_lists_give_the_same_numbers(count, repeated):
    values = np.random.default_rng(0).random(count) ** 200
    values = np.resize(values[:2], count) if repeated else values
    assert read_numbers("\n".join(map(repr, values.tolist())), "X").tolist() == values.tolist()
