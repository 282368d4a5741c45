import pytest

import pgm
from pgm import DAG
from pgm.graph.claims import Claim, claim_lines, parse_claim


@pytest.mark.parametrize(
    "text",
    [
        "A ⊥ B, C | D",
        "A⫫B,C|D",
        "A_|_B,C|D",
        " A _||_ B , C | D \n",
        "(A ⟂ B, C ∣ D)",
        "{A} ⊥⊥ (B, C) | {D}",
        "'A' ⊥ \"B\", `C` | D",
    ],
)
def test_every_notation_reads_alike(text):
    assert parse_claim(text) == Claim(("A",), ("B", "C"), ("D",))


@pytest.mark.parametrize("text", ["A ⊥ B", "A ⊥ B |", "A ⊥ B | {}", "A ⊥ B | ∅"])
def test_nothing_need_be_given(text):
    assert parse_claim(text) == Claim(("A",), ("B",))


@pytest.mark.parametrize("text", ["not A ⊥ B", "Not (A ⊥ B)", " not(A _|_ B)", "not'A' ⊥ B"])
def test_a_leading_not_negates(text):
    assert parse_claim(text) == Claim(("A",), ("B",), negated=True)


def test_names_may_hold_spaces_and_brackets():
    claim = parse_claim("notable, Wet grass ⊥ X[1,2], Weight (kg), Crohn's | 'a|b', not ready")
    assert claim == Claim(
        ("notable", "Wet grass"), ("X[1,2]", "Weight (kg)", "Crohn's"), ("a|b", "not ready")
    )


def test_a_variable_that_starts_with_not_is_no_negation():
    dag = DAG("not ready -> Late; not")
    assert dag.check("not ready ⊥ Late").x == ("not ready",)
    assert dag.check("not not ready ⊥ Late")
    assert dag.check("not ⊥ Late")
    assert not dag.check("not not ⊥ Late")
    with pytest.raises(pgm.ModelError, match="two ways"):
        DAG("not ready -> Late <- ready").check("not ready ⊥ Late")


@pytest.mark.parametrize("comment", ["  # it's a fork, A ⊥ B | C", " #why", "\t#"])
@pytest.mark.parametrize("claim", ["A ⊥ B", "A ⊥ B | Item #3", "A _|_ #kids | 'a # b', C#"])
def test_a_comment_is_no_part_of_a_name(claim, comment):
    assert parse_claim(claim + comment) == parse_claim(claim)
    assert claim_lines(f"# first\n{claim}{comment}") == {2: claim}


def test_a_name_may_hold_a_hash():
    names = parse_claim("Item #3 _|_ #kids | 'a # b', C#, #pets").names
    assert names == ("Item #3", "#kids", "a # b", "C#", "#pets")


def test_claims_with_expected_answers_are_refused():
    with pytest.raises(pgm.ModelError, match="as a list"):
        DAG("A; B").check_all({"A ⊥ B": False})


def test_integer_names_keep_their_type():
    assert DAG([(0, 1), (-2, 1)]).check("0 ⊥ -2 | 1").path == [0, 1, -2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "one independence sign"),
        ("A | B", "one independence sign"),
        ("A ⊥ B ⊥ C", "one independence sign"),
        ("A ⊥ | C", "each side"),
        ("⊥ B", "each side"),
        ("A ⊥ B | C | D", "one \\|"),
        ("A | C ⊥ B", "one \\|"),
        ("A ⊥ B,, C", "missing"),
        ("(A ⊥ B", "missing"),
        ("A ⊥ 'B", "never closed"),
        (["A ⊥ B"], "is text"),
    ],
)
def test_a_malformed_claim_is_refused(text, message):
    with pytest.raises(pgm.ModelError, match=message):
        parse_claim(text)
