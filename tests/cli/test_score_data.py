"""Scores and suggestions, as a linguist or a teacher takes them."""

import csv
import io
import math
import os
from pathlib import Path

import docx
import pytest

ITEMS = [
    ["id", "word", "sentence"],
    ["007", "keeper", 'The keeper said, "No."'],
    ["-2", "none", ""],
    ["=1+1", "lamp", "=HYPERLINK(1) the\nlamp"],
]


@pytest.fixture
def score(cli, trained):
    with Path("items.csv").open("w", newline="") as file:
        csv.writer(file).writerows(ITEMS)
    return lambda *arguments: cli("score", "-m", trained("lstm").path, *arguments)


def parsed(result, **dialect):
    assert result.status == 0, result.err
    return list(csv.DictReader(io.StringIO(result.out), strict=True, **dialect))


def test_a_row_for_each_text_carries_its_cells(score, trained):
    rows = parsed(score("--file", "items.csv", "--column", "sentence", "--csv"))
    assert [*rows[0]][:6] == ["id", "word", "sentence", "row", "model", "text"]
    assert [(row["id"], row["row"]) for row in rows] == [("007", "1"), ("-2", "2"), ("'=1+1", "3")]
    assert float(rows[0]["log_prob"]) == pytest.approx(trained("lstm").score(ITEMS[1][2]).log_prob)
    assert (rows[1]["log_prob"], rows[2]["text"]) == ("", "'" + ITEMS[3][2])


@pytest.mark.parametrize(("flags", "delimiter"), [(["--csv"], ","), ([], "\t")])
def test_a_row_for_each_word(score, trained, flags, delimiter):
    result = score("--file", "items.csv", "--column", "sentence", "--by", "word", *flags)
    rows = parsed(result, delimiter=delimiter)
    assert [(row["id"], row["input_word"], row["position"], row["word"]) for row in rows[3:6]] == [
        ("007", "keeper", "4", '"No."'),
        ("-2", "none", "", ""),
        ("'=1+1", "lamp", "1", "'=HYPERLINK(1)"),
    ]
    bits = -trained("lstm").score(ITEMS[1][2]).log_prob / math.log(2)
    assert sum(float(row["surprisal"]) for row in rows[:4]) == pytest.approx(bits, abs=1e-3)


@pytest.mark.parametrize("header", ["", "text\n"])
def test_an_empty_line_keeps_its_place(score, header):
    Path(name := "a.csv" if header else "a.txt").write_text(header + "One.\n\n@Three.\n\n")
    assert [row["text"] for row in parsed(score("--file", name, "--csv"))] == [
        "One.",
        "",
        "'@Three.",
    ]
    assert [record["row"] for record in score("--file", name, "--json").records] == [1, 3]
    assert parsed(score("--file", name), delimiter="\t")[-1]["text"] == "'@Three."


def test_accuracy_by_paradigm(score):
    right, wrong, tie = "the lamp,pmal eht", "pmal eht,the lamp", "the,the"
    pairs = f"kind,Good,Bad\na,{right}\nb,{wrong}\na,{right}\nb,{right}\na,{tie}\nb,lamp,\n"
    Path("pairs.csv").write_text(pairs)
    asked = "--file", "pairs.csv", "--compare", "good,bad", "--group", "kind"
    result = score(*asked, "--json")
    found = [(r["group"], r["pairs"], r["accuracy"]) for r in result.records]
    assert found == [("a", 3, pytest.approx(2 / 3)), ("b", 2, 0.5), (None, 5, 0.6)]
    assert "1 row with a missing side" in result.err
    assert [*parsed(score(*asked, "--csv"))[0]] == ["model", "group", "pairs", "accuracy"]
    assert "60.0%" in score(*asked).out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--compare", "sentence"], "GOOD,BAD"),
        (["--compare", "sentence,other"], "no single column 'other'"),
        (["--group", "id"], "--compare"),
        (["--csv", "--json"], "either"),
    ],
)
def test_a_mistake_is_named(score, flags, message):
    result = score("--file", "items.csv", *flags)
    assert (result.status > 0, result.out, message in result.err) == (True, "", True)


def test_temperature_sharpens_and_flattens(cli, trained):
    asked = "suggest", "-m", trained("lstm").path, "It is the "
    temps = "--temp", 0.5, "--temp", 1, "--temp", 2
    cold, usual, hot = cli(*asked, "-n", 1, *temps, "--json").records
    assert cold["probability"] > usual["probability"] > hot["probability"]
    assert usual["probability"] == cli(*asked, "-n", 1, "--json").records[0]["probability"]
    heading, first, *_ = cli(*asked, *temps).out.splitlines()
    assert (heading.split()[2::2], first.count("%"), "█" in first) == (["0.5", "1", "2"], 3, True)


def test_suggestions_at_a_temperature_are_what_sampling_draws(trained):
    model = trained("gru")
    best = model.suggest("", 1, temp=0.4)[0]
    drawn = model.samples(n=3000, temp=0.4, length=len(best.text) + 1, invent=True, seed=0)
    share = sum(t[:-1] == best.text and t[-1] in " \n.,:;?!" for t in drawn) / len(drawn)
    assert share == pytest.approx(best.probability, abs=0.03)


def test_the_shell_completes_a_models_name(spawn):
    Path("models").mkdir()
    for name in ("emma", "other", "e $(x)"):
        Path(f"models/{name}.safetensors").touch()
    words = {"COMP_WORDS": "textgen sample -m e", "COMP_CWORD": "3"}
    out, _ = spawn(env=os.environ | words | {"_TEXTGEN_COMPLETE": "complete_bash"}).communicate()
    assert out.split() == ["emma", "english"]


def test_columns_by_number_leave_the_header_out_too(score):
    Path("p.csv").write_text(
        "id,right,wrong,kind\n1,It is lit.,Is it lit is.,a\n2,So it is.,It so is.,\n"
    )
    named, numbered = (
        score("--file", "p.csv", "--compare", sides, "--group", group, "--json").records
        for sides, group in (("right,wrong", "kind"), ("2,3", "4"))
    )
    assert named == numbered
    assert {r["group"]: r["pairs"] for r in named} == {"a": 1, "(blank)": 1, None: 2}


def test_an_empty_first_cell_keeps_its_place(score):
    Path("a.csv").write_text("text\n\nTwo.\n")
    assert [record["row"] for record in score("--file", "a.csv", "--json").records] == [2]


def test_pairs_cannot_be_compared_in_a_file_that_is_no_table(score):
    (document := docx.Document()).add_paragraph("good,bad")
    document.save("p.docx")
    assert "not a table" in score("--file", "p.docx", "--compare", "good,bad").err
