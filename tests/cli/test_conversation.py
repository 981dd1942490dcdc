import io
import json
import os
import shutil
import sys
from itertools import pairwise
from pathlib import Path

import pytest

import textgen


@pytest.fixture(autouse=True)
def model(trained):
    Path("models").mkdir()
    return textgen.load(shutil.copy(trained("voices").path, "models/play.safetensors"))


@pytest.mark.parametrize("kind", ["lstm", "ngram"])
def test_a_reply_is_scored_as_the_next_line_by_the_chain_rule(trained, kind):
    score = trained(kind).score
    expected = score("Who is it?\nThe keeper.").log_prob - score("Who is it?\n").log_prob
    assert score("The keeper.", reply_to="Who is it?").log_prob == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["play", "english"])
def test_only_the_answer_is_printed_on_one_line(cli, name):
    lines = cli("sample", "-m", name, "--reply-to", "Is the lamp lit?", "-n", 3, "--seed", 0).out
    assert lines.splitlines() == textgen.load(name).samples(
        n=3, reply_to="Is the lamp lit?", seed=0
    )
    assert all(lines.splitlines())


def test_a_prompt_that_comes_back_unchanged_gets_a_hint(cli):
    assert "--reply-to" in cli("sample", "Is the lamp lit?", "--temp", 0, "--stop", " ").err
    assert "--reply-to" not in cli("sample", "Is the", "--temp", 0).err


def test_a_scene_passes_among_the_voices(cli):
    lines = cli("sample", "Well", "--turns", 5, "--seed", 0).out.splitlines()
    names = [line.partition(": ")[0] for line in lines]
    assert (len(lines), set(names), lines[0][:11]) == (5, {"BOSUN", "MARGUERITE"}, "BOSUN: Well")
    assert all(first != second for first, second in pairwise(names))
    records = cli("sample", "Well", "--turns", 5, "--seed", 0, "--json").records
    assert [f"{record['speaker']}: {record['text']}" for record in records] == lines


def test_a_piped_chat_answers_each_line_and_carries_the_conversation(model, cli, monkeypatch):
    messages = "\ufeffIs the lamp lit?\r\n\r\nWho lit it?"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(messages.encode())))
    first, second, third = cli("chat", "--speaker", "marguerite", "--temp", 0).out.splitlines()
    conversation = model.chat(speaker="Marguerite", temp=0)
    assert [conversation.reply(text) for text in ("Is the lamp lit?", "")] == [first, second]
    assert "".join(conversation.stream("Who lit it?")) == third
    assert first == model.sample(reply_to="Is the lamp lit?", speaker="Marguerite", temp=0)


def test_what_was_said_earlier_still_counts(untrained):
    model = untrained(mode="lines", letters="abcdefgh\n", speakers=["A"])
    conversation, fresh = model.chat(temp=0, length=30), model.chat(temp=0, length=30)
    conversation.reply("hg hg hg")
    assert conversation.reply("") != fresh.reply("")


def test_each_answer_comes_before_the_next_message_is_sent(spawn):
    process = spawn("chat", "--json", stdin=-1)
    for message in ("One.", "Two."):
        print(message, file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["reply_to"] == message
    process.stdin.close()
    assert process.wait() == 0


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_on_a_terminal_the_up_arrow_brings_back_the_last_message(spawn):
    ours, theirs = os.openpty()
    process = spawn(
        "chat", "--json", stdin=theirs, stdout=theirs, env=os.environ | {"TERM": "xterm"}
    )
    shown = b""
    for count, keys in enumerate((b"Ahoy\r", b"\x1b[A!\r", b"\x04"), 1):
        while shown.count(b"You: ") < count:
            shown += os.read(ours, 4096)
        os.write(ours, keys)
    assert process.wait() == 0
    assert b'"reply_to": "Ahoy!"' in shown
    os.close(ours)
    os.close(theirs)


def test_repeated_flags_give_labelled_samples_of_each(model, trained, cli):
    flags = "-m", "play", "-m", trained("lstm").path, "--temp", 0, "--temp", 1, "--length", 20
    records = cli("sample", *flags, "--json").records
    assert [(Path(r["model"]).stem, r["temp"]) for r in records] == [
        (name, temp) for name in ("play", "lstm") for temp in (0, 1)
    ]
    assert cli("sample", *flags).out.count("== model") == 4
    records = cli(
        "sample", "--speaker", "bosun", "--speaker", "marguerite", "--temp", 0, "--json"
    ).records
    assert [r["text"] for r in records] == [model.sample(speaker=s, temp=0) for s in model.speakers]


def test_voices_are_compared_like_models(cli):
    flags = "--speaker", "Bosun", "--speaker", "Marguerite", "--json"
    bosun, marguerite = cli("score", "Wind sou'west. Glass falling.", *flags).records
    assert (bosun["speaker"], marguerite["speaker"]) == ("BOSUN", "MARGUERITE")
    assert bosun["share"] > 0.9


def test_a_speaker_picks_a_files_lines_and_the_voice_if_there_is_one(model, corpus, cli):
    for speaker, voice in (("Marguerite", "Marguerite"), ("Ezra", None)):
        first = cli("score", "--file", corpus, "--speaker", speaker, "--json").records[0]
        expected = model.score(first["text"], speaker=voice).log_prob
        assert first["log_prob"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sample", "--speaker", "Ezra"], "try BOSUN, MARGUERITE"),
        (["score", "x", "--speaker", "Ezra", "-m", "english"], "no voice 'Ezra'"),
        (["suggest", "x", "--speaker", "Bosun", "--speaker", "Marguerite"], "one --speaker"),
        (["chat", "--temp", "1", "--temp", "0"], "one --temp"),
        (["inspect", "-m", "play", "-m", "english"], "one --model"),
        (["finetune", "x", "-m", "play", "-m", "english"], "one --model"),
        (["finetune", "x", "-m", "play", "--own-lines-only"], "add --speaker"),
        (["sample", "--turns", "0"], "--turns"),
        (["sample", "--reply-to", " "], "--reply-to"),
        (["sample", "--min-length", "9", "--length", "5"], "more than --length"),
    ],
)
def test_a_mistake_is_named_before_anything_is_printed(cli, arguments, cause):
    result = cli(*arguments)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
