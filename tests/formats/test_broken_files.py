"""A broken file gives a `FormatError` that says where and why, and never anything else."""

import gzip
import tracemalloc

import pytest

import pgm
from pgm.formats import limits
from pgm.formats.models import FORMATS
from tests.formats.samples import NAMED, SKI, ski, umbrella


@pytest.mark.parametrize(
    ("suffix", "old", "new", "cause"),
    [
        (
            "bif",
            "  (hard, wet) 0.2, 0.8;\n",
            "",
            "line 7: .*Glide is missing the row for Wax = hard, Snow = wet",
        ),
        ("bif", "(hard, wet)", "(hard, dry)", "repeated row for Wax = hard, Snow = dry"),
        ("bif", "(hard, wet)", "(hard, wett)", "Snow has no state 'wett'.*Did you mean 'wet'"),
        ("bif", "(hard, wet)", "(hard)", "one state for each of its parents"),
        (
            "bif",
            "0.8;\n  (soft, icy) 1.5e-1,",
            "0.8, 0.15;\n  (soft, icy)",
            "Snow = icy has 1 numbers, but needs 2",
        ),
        ("bif", "(soft, dry)", "soft dry", "where a row such as"),
        ("bif", "[ 3 ]", "[ 4 ]", "line 3: Snow declares 4 states, but lists 3"),
        ("bif", "discrete [ 3 ]", "continuous", "line 3: The block 'variable Snow"),
        ("bif", "Wax, Snow )", "Wax, Wax )", "parents twice"),
        ("bif", "( Wax ) { table 0.3, 0.7;", "( Wax | Glide ) { default 1, 0;", "cycle"),
        ("bif", "probability ( Snow )", "probability ( Wax )", "line 6: Wax already has a table"),
        ("bif", "variable Glide", "variable Wax", "line 4: Wax was already declared at line 2"),
        ("bif", "variable Glide", "/* variable Glide", "line 4: A comment is never closed"),
        ("bif", "variable Glide", "varaible Glide", "line 4: Expected a network"),
        (
            "xml",
            "<GIVEN>Snow",
            "<GIVEN>Snov",
            "line 9: .*'Snov', which is not declared. Did you mean",
        ),
        ("xml", "<GIVEN>Snow</GIVEN>", "<GIVN>Snow</GIVN>", "<givn>, which is not supported"),
        (
            "xml",
            "0.3 0.7<",
            "0,3 0,7<",
            "'0,3', which is not a number. Write decimals with a point",
        ),
        ("xml", "</NETWORK>", "</NETWORK><NETWORK/>", "2 networks"),
        ("xml", "BIF", "smile", "Is the extension right"),
        ("net", "potential (Wax) { data = (0.3 0.7); }", "", "line 2: Wax has no table"),
        ("net", "{ data = (0.3", "{ date = (0.3", "Wax has no table"),
        ("net", "(0.9 0.1) (0.6 0.4)", "(0.9 0.1 0.6) (0.4)", "row of Glide does not have 2"),
        ("net", "(0.3 0.7)", "((0.3 0.7)", "brackets in the table of Wax"),
        (
            "net",
            "node Snow",
            "function node Snow",
            "line 3: 'function node Snow'.*not supported",
        ),
        ("net", "data = (0.3 0.7);", "model_data = (Binomial (1, 0.7));", "Wax is an expression"),
        ("uai", "BAYES", "CSP", "starts with BAYES or MARKOV"),
        ("uai", "\n12\n", "\n10\n", "Factor 2 declares 10 entries, but needs 12"),
        ("uai", "3 0 1 2", "3 0 1 3", "Factor 2 is over"),
        ("uai", "0.45 0.55", "0.45", "ends within the table of factor 2"),
        ("uai", "0.45 0.55", "0.45 0.55 1", "1 numbers after the last"),
        ("uai", "0.45 0.55", "-0.45 1.45", "zero or more"),
    ],
)
def test_the_error_names_the_file_the_place_and_the_cause(load, suffix, old, new, cause):
    assert old in SKI[suffix]
    with pytest.raises(pgm.FormatError, match=rf"model\.{suffix}: .*{cause}"):
        load(suffix, SKI[suffix].replace(old, new))


@pytest.mark.parametrize("suffix", NAMED)
@pytest.mark.parametrize("number", ["nan", "inf", "-0.6", "0.6x", "", "0.6 0"])
def test_a_bad_number_is_refused_and_its_node_named(load, suffix, number):
    with pytest.raises(pgm.FormatError, match=r"line \d+: .*Glide"):
        load(suffix, SKI[suffix].replace("0.6", number))


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("content", [b"", b" \n", b"\x1f\x8b\x08broken", "net".encode("utf-16")])
def test_files_that_hold_no_model(load, suffix, content):
    with pytest.raises(pgm.FormatError):
        load(suffix[1:], content)


def test_a_missing_file_is_named_with_its_nearest_neighbour(write, tmp_path):
    write("alarm.bif.gz", "")
    with pytest.raises(FileNotFoundError, match=r"Did you mean 'alarm\.bif\.gz'") as caught:
        pgm.load(tmp_path / "alarm.bif")
    assert isinstance(caught.value, pgm.FormatError)


@pytest.mark.parametrize("read", [pgm.load, pgm.read_data, pgm.read_evidence])
def test_content_in_place_of_a_path_is_refused_briefly(read):
    with pytest.raises(pgm.FormatError, match="not its content") as caught:
        read("network lawn {\n}\n" * 100)
    assert len(str(caught.value)) < 200


def wide(suffix):
    """A few lines that declare a table of 2**41 numbers."""
    names = [f"P{i}" for i in range(40)]
    if suffix == "uai":
        return "MARKOV 1 2199023255552 0"
    if suffix == "net":
        roots = [f'node {n} {{ states = ("a" "b"); }} potential ({n}) {{}}' for n in names]
        family = f'node C {{ states = ("a" "b"); }} potential (C | {" ".join(names)}) {{}}'
        return " ".join([*roots, family])
    kind = "{ type discrete [ 2 ] { a, b }; }"
    roots = [f"variable {n} {kind} probability ( {n} ) {{ table 1, 0; }}" for n in names]
    family = f"variable C {kind} probability ( C | {', '.join(names)} ) {{ default 1, 0; }}"
    return "network n { } " + " ".join([*roots, family])


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        *((suffix, wide(suffix)) for suffix in ("bif", "net", "uai")),
        ("xml", "<BIF>" + "<a>" * 100_000),
        ("xdsl", FORMATS[".xdsl"].write(umbrella()).replace('order="1"', 'order="999999"')),
        ("json", FORMATS[".json"].write(umbrella()).replace("[0]", "[999999999]")),
        ("json", "[" * 200_000),
    ],
    ids=lambda value: value[:4],
)
def test_a_file_past_a_limit_is_refused(load, suffix, text):
    with pytest.raises(pgm.FormatError, match="limit") as caught:
        load(suffix, text)
    assert isinstance(caught.value, pgm.TooLargeError)


def test_a_packed_file_past_the_limit_is_never_held_in_memory(load, monkeypatch):
    monkeypatch.setattr(limits, "MODEL_BYTES", 20_000_000)
    packed = gzip.compress(b" " * 1_000_000) * 100
    tracemalloc.start()
    try:
        with pytest.raises(pgm.FormatError, match="limit is 20 MB"):
            load("bif.gz", packed)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_what_could_not_be_loaded_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MODEL_BYTES", 100)
    with pytest.raises(pgm.FormatError, match="limit"):
        pgm.save(ski(), tmp_path / "ski.json.gz")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "declaration", ['[<!ENTITY e "soft">]', '[<!ENTITY e SYSTEM "{}">]', 'SYSTEM "{}"']
)
def test_no_xml_entity_is_expanded_or_fetched(load, write, declaration, encoding):
    other = write("other.txt", "soft").as_uri()
    text = SKI["xml"].replace("<BIF", f"<!DOCTYPE BIF {declaration.format(other)}><BIF")
    with pytest.raises(pgm.FormatError, match="entity 'e' is not expanded or fetched"):
        load("xml", text.replace("soft<", "&e;<").encode(encoding))
