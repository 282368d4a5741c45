"""Reading observations."""

import gzip
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgm
from pgm.formats.data import cells as surveying
from pgm.formats.data import layout, survey, text
from pgm.gallery import umbrella_world

CLEAN = "Region,Flow,Count\nNA,1.5,3\nEU,-0.25,\nNone,1200.0,12\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(write):
    return lambda content, *more, **options: pgm.read_data(
        write("rows.csv", content), *more, **options
    )


def listed(column):
    return [None if pd.isna(value) else value for value in column]


def test_labels_stay_as_typed_and_only_empty_cells_are_missing(read):
    rows = read("Region,Cover,Code\nNA,None,01\nNA,Full,1\nEU,,1\n")
    assert [listed(rows[name]) for name in rows] == [
        ["NA", "NA", "EU"],
        ["None", "Full", None],
        ["01", "1", "1"],
    ]


@pytest.mark.parametrize(
    ("cells", "values", "kind"),
    [
        ("3 -12 0", [3, -12, 0], "i"),
        ("3 ? 9007199254740993", [3, None, 9007199254740993], "i"),
        ("1.5 ? −2 1e-3 +.5", [1.5, None, -2, 0.001, 0.5], "f"),
        ("0.1 0.30000000000000004", [0.1, 0.30000000000000004], "f"),
        *(
            (cells, cells.split(), "O")
            for cells in ["007 7", "+1 -1", "True false", "1 2 3 more", "01 1 NA"]
        ),
        *(
            (cells, cells.split(), "O")
            for cells in ["nan inf", "1_000 2", f"{10**19} 1", "1.1.1 2"]
        ),
    ],
)
def test_only_plain_numbers_become_numbers(read, cells, values, kind):
    column = read("\n".join(["x", *cells.split()]), missing="?")["x"]
    assert (listed(column), column.dtype.kind) == (values, kind)


def test_a_blank_cell_does_not_cost_its_row(read):
    lines = "Region,Cover,Code NA,None,01 NA,Full,1 NA,None,01 EU,None,1 EU,Full,01 NA,None,1 NA,,1"
    net = pgm.fit(pgm.DAG("Region -> Cover; Code"), read(lines.replace(" ", "\n")))
    assert [set(net.states(v)) for v in net.variables] == [
        {"NA", "EU"},
        {"None", "Full"},
        {"01", "1"},
    ]
    found = net.query("Region")["NA"], net.cpt("Cover").loc["NA", "None"], net.query("Code")["01"]
    np.testing.assert_allclose(found, [5 / 7, 0.75, 3 / 7], atol=1e-6)


def test_data_meets_integer_and_boolean_states(read):
    net = pgm.BayesNet([pgm.CPT("Gear", [0.5, 0.3, 0.2], states=[2, 0, 1]), pgm.CPT("Loud", 0.9)])
    for loud in ["True", "False", ""], ["TRUE", "false", ""], ["1", "0", ""]:
        rows = read("Gear,Loud\n0,{}\n,{}\n2,{}\n".format(*loud))
        np.testing.assert_allclose(np.exp(net.log_likelihood(rows)), [0.27, 0.1, 0.5])


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace("\n", "\n \n\n"),
        CLEAN.replace(",", " , ").replace("\n", "\u00a0\n"),
        CLEAN.replace("NA,1.5,3", '"NA" , "1.5" ,"3" '),
        CLEAN.replace("\n", ",,\n"),
        CLEAN + ",,\n,,\n",
        CLEAN.replace("\nEU", "\n,,\nEU"),
        CLEAN.replace("\n", "\n,,\n"),
        "Flows, 2024\n" + CLEAN,
        *(CLEAN.replace(",", separator) for separator in ";\t|"),
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.replace("1200", "1.200"),
        SEMICOLONS.replace("1200", "1\u202f200"),
        CLEAN.replace("1200.0", '"1,200.0"'),
        "sep=;\n" + SEMICOLONS,
        "Flows of 2024\n" + CLEAN,
        "Flows,,\n,,\n" + CLEAN,
        "Flows, by region\nExported:,today\n\n" + CLEAN,
        "# Flows, by region\n" + SEMICOLONS,
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_files_as_people_and_spreadsheets_save_them(read, content):
    pd.testing.assert_frame_equal(read(content), read(CLEAN))


@pytest.mark.parametrize(
    ("content", "cause", "repair", "values"),
    [
        ("a;x\nu;1,234\nv;2\n", "line 2: .*'1,234'.*two ways", {"decimal": ","}, [1.234, 2]),
        ("a;x\nu;1.234\nv;2\n", "decimal=", {"decimal": ","}, [1234, 2]),
        ('a,x\nu,"1,234"\nv,2\n', "decimal=", {"decimal": "."}, [1234, 2]),
        ('a,x\nu,"1,2"\nv,2\n', "text='x'", {"text": "x"}, ["1,2", "2"]),
        ("x\n1\nNA\n2\n", "line 3: .*missing='NA'", {"missing": ["NA"]}, [1, None, 2]),
        ("x\n1\n?\n1\n", "line 3: .*missing='.'", {"text": "x"}, ["1", "?", "1"]),
        ("x\n1.5\n?\n1.5\n", "line 3: .*missing='.'", {"missing": "?"}, [1.5, None, 1.5]),
        ("x\n1,500\n2,500\n", "two ways", {"decimal": ","}, [1.5, 2.5]),
        ("Flows, 2024\na,x\nu,1\nu,1\n", "line 1: .*title or the header", {"skip": 1}, [1, 1]),
        ("x\nu\n\nv\n", "line 3: This row is empty", {"empty_rows": "keep"}, ["u", None, "v"]),
        ("Flows,2024\na,b,x\nu,v,1\n", "3 cells, but the header has 2.*skip=", {"skip": 1}, [1]),
        ("Made,today,\na,b,x\nu,v,1\n", "3 cells, but the header has 2", {"skip": 1}, [1]),
        ("a,x\nu,1\nTotal,1\n", "line 3: .*like a sum", {"text": "a"}, [1, 1]),
        ("Flows\nx\n1.5\n2.5\n", "'x' among numbers.*skip=", {"skip": 1}, [1.5, 2.5]),
        ("# Made\n# by us\nx\n1\n2\n3\n", "among numbers.*skip=", {"skip": 2}, [1, 2, 3]),
        ("80,1.5\n71,2.5\n", "looks like data", {"columns": ["x", "y"]}, [80, 71]),
        ("x\nmürbe\n".encode("cp1252"), "line 2: The byte 0xfc", {"encoding": "cp1252"}, ["mürbe"]),
        ("x\nu\n".encode("utf-16"), "utf-16", {"encoding": "utf-16"}, ["u"]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, content, cause, repair, values):
    with pytest.raises(pgm.FormatError, match=rf"rows\.csv: .*{cause}"):
        read(content)
    assert listed(read(content, **repair)["x"]) == values


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "empty"),
        ("a,b\nu,v\nw\nu,v\n", {}, "line 3: This row has 1 cell, but the header has 2"),
        ('a,b\nu,"v\nw,x\n', {}, "line 2: A quoted cell is not closed"),
        ("a,,c\nu,v,w\n", {}, "Column 2 has values, but no name"),
        ("a,a\nu,v\n", {}, "'a' more than once"),
        ("a,b\nu,v\na,b\nw,x\n", {}, "line 3: The header comes again"),
        (CLEAN, {"text": "flow"}, "Did you mean 'Flow'"),
        (CLEAN, {"decimal": ","}, "'1.5', which is not a number with decimal=','"),
        (CLEAN, {"missing": {"Flow": "?"}}, "for the whole file"),
        (CLEAN, {"columns": {"a", "b", "c"}}, "a set has no order"),
        (CLEAN, {"skip": True}, "number of lines"),
        ('a,b\nu,v\n"Hi" there,w\n', {}, "line 3: A quoted cell"),
        ("a,b\nu,v\nu,v,w\nx\n", {}, "line 3: This row has 3 cells"),
        ("a,b\n0,v,w\n1\n", {}, "line 2: This row has 3 cells"),
        (b"PAR1\x15\0\xff", {}, "The Parquet file is broken or cut short"),
        (b"PK\3\4\0", {}, "a workbook"),
        (b"\x80\5\0", {}, "NUL bytes.*Save it as text"),
        (CLEAN, {"separator": "::"}, "one character"),
        (CLEAN, {"encoding": "utf-9"}, "cannot be read as utf-9"),
    ],
)
def test_a_broken_file_is_explained(read, content, options, cause):
    with pytest.raises(pgm.FormatError, match=cause):
        read(content, **options)


def test_quotes_in_a_tsv_are_text_unless_they_enclose_whole_cells(read):
    assert listed(read('word\ttag\n"\tP\nhi\tI\n"\tP\n').word) == ['"', "hi", '"']
    assert listed(read('word\ttag\n"say ""hi"""\tP\n').word) == ['say "hi"']
    assert listed(read('word\ttag\n"a\tb\t\nc"\tP\n').word) == ["a\tb\t\nc"]


def test_a_step_with_nothing_observed_is_kept(read):
    assert listed(read('x\n""\nu\n""\n').x) == [None, "u", None]
    assert listed(read("x,y\nu,\n,\n,v\nu,v\n").x) == ["u", None, None, "u"]


@pytest.mark.parametrize(
    "use",
    [
        lambda rows: umbrella_world().filter(rows),
        lambda rows: umbrella_world().filter(rows["Umbrella"]),
        lambda rows: pgm.fit(umbrella_world(), rows, max_iter=1, tol=0),
        lambda rows: pgm.MarkovChain.from_data(rows, name="Umbrella"),
        lambda rows: pgm.HMM.from_data(rows[["Umbrella"]], 2, restarts=1, max_iter=1, tol=0),
    ],
)
def test_only_a_model_of_time_asks_whether_an_empty_row_is_a_step(read, use):
    content = "Note,Umbrella\n{},True\n,\n{},True\n{},False\n{},True\n"
    with pytest.raises(pgm.EvidenceError, match=r"rows.csv: line 3: .*empty_rows="):
        use(read(content.format(*"abab")))
    use(read(content.format(*"abab"), empty_rows="keep"))


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("x\n1,5\n-2,25\n3\n", [1.5, -2.25, 3]),
        ("x\n1.250\n2.500\n", [1.25, 2.5]),
        ("Flows\n\nx\n1\n2\n", [1, 2]),
        ("Rain diary\n\nx\nwet\ndry\n", ["wet", "dry"]),
        ("Survey, second wave\n\na,x\nu,v\nu,w\n", ["v", "w"]),
        ("a, x\n\nu,v\nu,w\n", ["v", "w"]),
    ],
)
def test_titles_and_decimal_commas_in_a_narrow_table(read, content, values):
    assert listed(read(content).x) == values


def test_spacing_leaves_whole_numbers_as_they_are(read):
    pd.testing.assert_frame_equal(read("x,y\n1,u\n,\n2,v\n,\n"), read("x,y\n1,u\n2,v\n"))


def test_a_double_spaced_column_is_not_half_missing(read):
    assert listed(read("x\r\r\nu\r\r\nv\r\r\nu\r\r\n").x) == ["u", "v", "u"]


def test_other_columns_show_which_mark_groups_thousands(read):
    for content in 'x,n\n0.5,"1,500"\n', "x;n\n0,5;1.500\n", "x;n\n0,5;1 500\n":
        pd.testing.assert_frame_equal(read(content), read("x,n\n0.5,1500\n"))


@pytest.mark.parametrize("row", ["NA, 1.5 ,3", "#é,,", ",,", " , ,", "", "\\,2,4"])
def test_a_long_plain_file_reads_as_one_with_quotes_does(read, row):
    rows = CLEAN + f"EU,2.5,7\n{row}\n" * 1500
    pd.testing.assert_frame_equal(read(rows + "EU,1,1"), read(rows + 'EU,"1",1'))
    for last, cause in ("EU,1", "2 cells"), ("Region,Flow,Count", "again"), ("EU,?,1", "numbers"):
        with pytest.raises(pgm.FormatError, match=f"line 3005: .*{cause}"):
            read(f"{rows}{last}\n")


def test_labels_that_look_the_same_are_the_same(read):
    assert read("x\ncaf\u00e9 bar\ncafe\u0301\u00a0bar\n").x.nunique() == 1


def test_an_unnamed_first_column_is_the_index(read):
    assert read(",x\nmon,u\ntue,v\n").x.to_dict() == {"mon": "u", "tue": "v"}


cells = st.text('ab,;"\t\n |é', min_size=1, max_size=5).map(lambda middle: f"a{middle}b")


@given(
    st.lists(
        st.tuples(cells, st.floats(allow_nan=False, allow_infinity=False), st.integers(-9, 9)),
        min_size=1,
    ),
    st.sampled_from(",;\t"),
)
def test_what_pandas_writes_comes_back(read, rows, separator):
    frame = pd.DataFrame([("first", 0.5, 1), *rows], columns=["label", "x", "n"])
    pd.testing.assert_frame_equal(
        read(frame.to_csv(index=False, sep=separator)), frame, check_exact=True
    )


@pytest.mark.parametrize("separator", ",;\t")
def test_the_bare_na_that_r_writes_is_a_hole(read, separator):
    by_r = '"","Region","n","Wet","x"\n"1","NA",3,TRUE,NA\n"2",NA,NA,NA,0.5\n"3","EU",4,FALSE,1\n'
    rows = read(by_r.replace(",", separator))
    assert [listed(rows[name]) for name in rows] == [
        ["NA", None, "EU"],
        [3, None, 4],
        ["TRUE", None, "FALSE"],
        [None, 0.5, 1],
    ]


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ('x\n"EU"\nNA\n', ["EU", None]),
        ('"x"\nEU\nNA\n', ["EU", "NA"]),
        ('x,y\n"Europe, West",u\nNA,v\n', ["Europe, West", "NA"]),
        ('"x"\n"say ""NA"""\n"NA"\n', ['say "NA"', "NA"]),
    ],
)
def test_na_is_a_label_where_labels_are_bare(read, content, labels):
    assert listed(read(content).x) == labels


@pytest.mark.parametrize("hole", ["NaN", "nan", "NA", "n/a", "#N/A"])
def test_what_is_not_a_number_among_fractions_is_a_hole(read, hole):
    assert listed(read(f"x\n1.5\n{hole}\n2\n").x) == [1.5, None, 2]
    assert listed(read(f"x\n1.5\n{hole}\n", text="x").x) == ["1.5", hole]


def test_a_number_marks_holes_however_it_is_spelt(read):
    assert listed(read("x\n1.5\n-9.00\n-9\n", missing=-9).x) == [1.5, None, None]


def outcome(read, content):
    try:
        return read(content)
    except pgm.FormatError:
        return None


WORDS = ["", "NA", '"NA"', "nan", "inf", "007", "-01", "+1", "-0", "1e5", "1e999", "1.250", "2."]
WORDS += [" 3", "u ", "True", '"u"', '"1,5"', '"a\nb"', "?", "9" * 19, "e\u0301", "\u00e9", "1_0"]
COLUMNS = [["1", "20", "-3"], ["0.5", "-1.25", "3"], ["u", "v"], ["0,5", "2"], ["True", "False"]]


def random_table(rng):
    separator = rng.choice(list(",;\t"))
    kinds = [COLUMNS[at] for at in rng.integers(len(COLUMNS), size=rng.integers(1, 4))]
    quote = rng.choice(["", '"'])
    rows = [[f"{quote}c{at}{quote}" for at in range(len(kinds))]]
    for _ in range(8):
        rows.append([rng.choice(WORDS if rng.random() < 0.08 else kind) for kind in kinds])
    return "".join(separator.join(row) + "\n" for row in rows)


def saved(table, rng):
    """Return the bytes of a table, with the marks and line ends of some system."""
    table = rng.choice(["", "\ufeff", "Title\n"], p=[0.7, 0.2, 0.1]) + table[:-1]
    table += rng.choice(["\n", "", "\n\x1a", "\r"], p=[0.7, 0.2, 0.05, 0.05])
    content = table.replace("\n", rng.choice(["\n", "\r\n", "\r"], p=[0.5, 0.45, 0.05])).encode()
    return content + (b"\xff" if rng.random() < 0.02 else b"")


def test_pandas_parser_gives_what_reading_word_by_word_does(read, monkeypatch):
    rng, routes = np.random.default_rng(0), Counter()
    original = surveying._is_as_typed

    def spied(column, kind, found):
        passed = original(column, kind, found)
        routes[passed, found.text.path is not None] += 1
        return passed

    monkeypatch.setattr(
        surveying,
        "_is_as_typed",
        spied,
    )
    monkeypatch.setattr(text, "BLOCK", 30)
    for _ in range(300):
        quick = outcome(read, content := saved(random_table(rng), rng))
        with monkeypatch.context() as patch:
            patch.setattr(text, "BLOCK", 10_000)
            patch.setattr(surveying, "survey", lambda *_, **__: None)
            slow = outcome(read, content)
        assert (quick is None) == (slow is None), content
        if quick is not None:
            assert [listed(quick[c]) for c in quick] == [listed(slow[c]) for c in slow], content
    assert len(routes) == 4
    assert routes[True, True] > 100


@pytest.mark.parametrize("size", [1, 63, 64, 65, 1000])
def test_quotes_are_paired_as_by_counting_them(size):
    quotes = np.random.default_rng(size).random(size) < 0.2
    np.testing.assert_array_equal(survey._outside(quotes), quotes.cumsum() % 2 == 0)


def test_the_number_of_lines_looked_at_first_changes_no_answer(read, monkeypatch):
    rng, compared = np.random.default_rng(1), 0
    for _ in range(150):
        whole = outcome(read, content := random_table(rng))
        with monkeypatch.context() as patch:
            for module in layout, surveying:
                patch.setattr(module, "FIRST_LINES", 4)
            early = outcome(read, content)
        if whole is not None and early is not None:
            assert [listed(whole[c]) for c in whole] == [listed(early[c]) for c in early], content
            compared += 1
    assert compared > 60


def test_what_comes_late_in_a_long_column_counts(read):
    start = "x\n" + "123456789012345\n2\n" * 60_000
    assert listed(read(start + "01\n").x[-2:]) == ["2", "01"]
    assert listed(read(start + "2,5\n").x[-2:]) == [2, 2.5]
    with pytest.raises(pgm.FormatError, match="line 120002"):
        read(start + "?\n")
