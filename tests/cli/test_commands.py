import io
import json
import math
import os
import shutil
import sys
from pathlib import Path

import pytest

import textgen


@pytest.fixture
def model(trained):
    Path("models").mkdir()
    return shutil.copy(trained("lstm").path, "models/play.safetensors")


def test_the_three_commands_need_no_flags(corpus, cli):
    (run,) = cli("train", corpus, "--steps", 20, "--json").records
    assert run.keys() == {
        "model",
        "parameters",
        "characters",
        "steps",
        "seconds",
        "valid_bits_per_char",
        "english_valid_bits_per_char",
    }
    assert (Path(run["model"]), run["steps"]) == (Path("models/corpus.safetensors"), 20)
    sample, score = cli("sample"), cli("score", "Is this a likely sentence?")
    assert "corpus.safetensors" in sample.err
    assert sample.out.strip()
    assert all(
        label in score.out for label in ("probability", "log prob", "perplexity", "bits/char")
    )


def test_sample_prints_what_json_and_python_give(model, cli):
    (record,) = cli("sample", "The ", "--seed", 0, "--json").records
    assert record["prompt"] == "The "
    assert cli("sample", "The ", "--seed", 0).out == f"The {record['text']}\n"
    assert textgen.load().sample("The ", seed=0) == f"The {record['text']}"


def test_a_list_that_is_read_as_running_text_gets_a_hint(corpus, corpora, cli):
    names = corpora / "names.txt"
    runs = [[names], [names, "--lines"], [corpus]]
    hints = ["add --lines" in cli("train", *run, "--arch", "ngram").err for run in runs]
    assert hints == [True, False, False]


def test_items_come_one_a_line(trained, cli):
    assert len(cli("sample", "-m", trained("lines").path, "-n", 200).out.splitlines()) == 200


def test_score_records_are_consistent_and_in_order(model, trained, cli):
    other = trained("ngram").path
    records = cli("score", "b a", "a", "-m", "play", "-m", other, "--by", "word", "--json").records
    assert [(r["text"], Path(r["model"]).stem) for r in records] == [
        (text, name) for text in ("b a", "a") for name in ("play", "ngram")
    ]
    first, second = records[:2]
    assert first["perplexity"] == pytest.approx(math.exp(-first["log_prob"] / first["tokens"]))
    assert first["share"] == pytest.approx(
        1 / (1 + math.exp(second["log_prob"] - first["log_prob"]))
    )
    assert [word["text"] for word in first["words"]] == ["b", "a"]


def test_the_likeliest_is_marked(model, cli):
    lines = cli("score", "lamp the is It", "It is the lamp").out.splitlines()
    assert ["*" in line for line in lines] == [False, False, True]


def test_a_file_is_scored_by_line_or_whole(model, cli, monkeypatch):
    text = "The long first line.\r\n\r\nTwo\r\n"
    Path("a").write_bytes(text.encode("utf-16"))
    result = cli("score", "--file", "a", "--json")
    assert [record["text"] for record in result.records] == ["The long first line.", "Two"]
    assert "2 lines" in result.err
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    (whole,) = cli("score", "--file", "-", "--whole", "--json").records
    assert "text" not in whole
    assert whole["log_prob"] == pytest.approx(textgen.load().score(text).log_prob)


def test_speakers_and_suggest(model, corpora, cli):
    cast = cli("speakers", corpora / "lighthouse.txt", "--json").records
    assert {speaker["name"].upper() for speaker in cast} == {
        "MARGUERITE",
        "BOSUN",
        "QUILL",
        "TIBBY",
        "EZRA",
    }
    chances = [
        record["probability"] for record in cli("suggest", "It is ", "-n", 7, "--json").records
    ]
    assert (len(chances), chances) == (7, sorted(chances, reverse=True))


@pytest.mark.parametrize(
    "command", [("score", "--by", "word"), ("score", "--by", "token"), ("sample", "--length", 5)]
)
def test_users_text_stays_text(model, cli, command):
    out = cli(*command, "[bold]:smile:[/x]\x1b]0;\x07\x9b").out
    assert "[bold]:smile:[/x]" in out
    assert not {*"\x1b\x07\x9b"} & {*out}


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["train", "missing.txt"], 1, "missing.txt"),
        (["train", "empty"], 1, "empty"),
        (["train", "binary"], 1, "binary"),
        (["train"], 2, "source"),
        (["train", "corpus.txt", "--time", "soon"], 2, "--time"),
        (["train", "corpus.txt", "--time", "5s", "--steps", "5"], 2, "only one"),
        (["train", "corpus.txt", "--arch", "ngram", "--hidden", "9"], 2, "--hidden"),
        (["train", "corpus.txt", "--arch", "gpt"], 2, "gpt"),
        (["train", "corpus.txt", "--resume", "play"], 2, "alone"),
        (["train", "--resume", "nothing"], 1, "nothing"),
        (["finetune", "corpus.txt", "--speaker", "Qill"], 1, "QUILL"),
        (["sample", "--temp", "-1"], 2, "--temp"),
        (["sample", "--temp", "nan"], 2, "--temp"),
        (["sample", "--length", "0"], 2, "--length"),
        (["sample", "--beam", "3", "--top-k", "3"], 2, "--beam"),
        (["sample", "--avoid", "missing.txt"], 1, "missing.txt"),
        (["sample", "--colour"], 2, "--colour"),
        (["sample", "\udcff"], 2, "Unicode"),
        (["sample", "-m", "corpus.txt"], 1, "not a textgen model"),
        (["sample", "-m", "plya"], 1, "play"),
        (["score", ""], 2, "empty"),
        (["score"], 2, "--file"),
        (["inspect", "x" * 2001, "--html", "r.html"], 2, "2,000"),
        (["inspect", "--html", "corpus.txt"], 1, "--force"),
        (["inspect", "--html", "models/play.safetensors", "--force"], 2, "--html"),
        (["train", ".", "--out", "corpus.txt", "--force"], 2, "not a model"),
        (["inspect", "--html", "no/r.html"], 1, "no/r.html"),
    ],
)
def test_a_mistake_gets_one_line(model, corpus, cli, arguments, status, cause):
    Path("empty").touch()
    Path("binary").write_bytes(bytes(range(256)) * 20)
    result = cli(*arguments)
    (line,) = [line for line in result.err.splitlines() if not line.startswith("Using")]
    assert (result.status, result.out) == (status, "")
    assert cause in line
    assert os.listdir("models") == ["play.safetensors"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["--version"],
        ["sample"],
        ["score", "x"],
        ["suggest", "x"],
        ["inspect", "x", "--html", "r.html"],
        ["train", "corpus.txt", "--arch", "ngram"],
    ],
)
def test_short_jobs_do_not_import_torch(model, corpus, spawn, arguments):
    process = spawn(*arguments, python=["-X", "importtime"])
    imported = {line.split("|")[-1].strip() for line in process.communicate()[1].splitlines()}
    assert process.returncode == 0
    assert "typer" in imported
    assert "torch" not in imported


@pytest.mark.parametrize(
    "arguments", [["sample", "--length", 10**7], ["score", "x"], ["inspect", "--json"]]
)
def test_a_closed_pipe_ends_quietly(model, spawn, arguments):
    process = spawn(*arguments, "-m", model)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)


def test_a_closed_error_stream_costs_only_the_remarks(model, spawn):
    process = spawn("sample", "The", "--json", preexec_fn=lambda: os.close(2))
    assert process.communicate()[0].startswith('{"prompt": "The"')
    assert process.returncode == 0


def test_output_is_utf8_whatever_the_locale(model, spawn):
    out = spawn("sample", "三😀", env=os.environ | {"PYTHONIOENCODING": "ascii"}).communicate()[0]
    assert out.startswith("三😀")


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_gets_the_live_display_even_if_it_knows_only_ascii(corpus, spawn):
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "ascii"}
    process = spawn(
        "train", corpus, "--steps", 40, "--seed", 0, "--json", stderr=theirs, env=environment
    )
    os.close(theirs)
    shown = b""
    while b"held out" not in shown:
        shown += os.read(ours, 4096)
    assert json.loads(process.communicate()[0])["steps"] == 40
    assert b" left" in shown
    assert shown.isascii()
    os.close(ours)


def test_models_of_text_and_of_items_score_the_same_thing(model, trained, cli):
    records = cli("score", "Alia", "-m", model, "-m", trained("lines").path, "--json").records
    assert [record["characters"] for record in records] == [4, 4]


def test_a_prompt_can_be_piped(model, cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"The lamp\n")))
    assert cli("sample", "-", "--json").records[0]["prompt"] == "The lamp"


@pytest.mark.parametrize("command", [[], ["finetune"], ["score"], ["suggest"]])
def test_help_shows_no_python_types(cli, command):
    shown = cli(*command, "--help").out
    assert "Usage: textgen" in shown
    assert not any(name in shown for name in ("<bool>", "<str>", "<list"))
