"""Odd names, closed streams, signals, and what Windows does differently."""

import errno
import os
import pty
import signal
import sys
import time
from pathlib import Path

import pytest

import textgen
from textgen.cli import console


def test_wildcards_that_no_shell_has_expanded_name_their_files(cli):
    Path("[old] texts").mkdir()
    for name in ("b.txt", "a.txt", "c.md"):
        Path("[old] texts", name).write_text(f"Anna: I am in {name}\nBen: Good.\n" * 9)
    files = "[old] texts/a.txt", "[old] texts/b.txt"
    for command in ("read", "speakers"):
        assert cli(command, "[old] texts/*.txt").out == cli(command, *files).out != ""
    assert textgen.train("[old] texts/?.txt", arch="ngram").saved.history.sources == [
        "a.txt",
        "b.txt",
    ]
    assert "*.doc does not exist" in cli("read", "*.doc").err


def test_commands_are_quoted_for_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    shown = console.quoted("C:\\texts\\a.txt", "Lady Bracknell", "Tom&Jerry", "O'Brien")
    assert shown == """C:\\texts\\a.txt "Lady Bracknell" "Tom&Jerry" "O'Brien\""""


def test_a_pipe_that_closes_on_windows_is_no_failure(corpus, cli, monkeypatch):
    def write(_):
        raise OSError(errno.EINVAL, "Invalid argument")

    assert cli("read", corpus).out
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(sys.stdout, "write", write)
        result = cli("read", corpus)
    assert (result.status, "Error" in result.err) == (0, False)


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9.txt"), "~$draft.txt"])
def test_a_file_may_have_any_name(corpus, spawn, name):
    Path(corpus).rename(name)
    for command in (
        ["train", name, "--arch", "ngram"],
        ["train", name, "--arch", "ngram", "--out", name + ".bin"],
        ["inspect", "-m", name + ".bin", "--html", name + ".html"],
    ):
        process = spawn(*command)
        assert (process.communicate()[1].count("Traceback"), process.returncode) == (0, 0)


def test_the_lock_file_of_word_is_not_learned(corpus, cli):
    Path("~$corpus.txt").write_text("Its owner's name")
    assert cli("read", ".").out == cli("read", corpus).out


@pytest.mark.parametrize("name", ["deep.json", "deep.jsonl"])
def test_deep_json_is_read(cli, name):
    Path(name).write_text('{"text": "Hello", "more": ' + "[" * 600 + "1" + "]" * 600 + "}")
    assert cli("read", name).out == "Hello\n"


def test_a_report_is_not_written_to_a_pipe(trained, cli):
    os.mkfifo("pipe")
    assert cli("inspect", "-m", trained("ngram").path, "--html", "pipe", "--force").status == 2


@pytest.mark.parametrize(
    ("closed", "command", "status"),
    [(0, ["score", "-"], 1), (0, ["chat"], 0), (1, ["sample"], 0), (2, ["score"], 2)],
)
def test_a_closed_stream_ends_in_no_traceback(trained, spawn, closed, command, status):
    process = spawn(*command, "-m", trained("ngram").path, preexec_fn=lambda: os.close(closed))
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status


def test_many_ctrl_cs_end_in_no_traceback(trained, spawn):
    process = spawn("sample", "-m", trained("lstm").path, "-n", 10**6, "--length", 20)
    process.stdout.read(1)
    for _ in range(50):
        process.send_signal(signal.SIGINT)
        time.sleep(0.001)
    assert process.communicate()[1] == ""
    assert process.returncode in (130, -signal.SIGINT)


def test_a_run_is_saved_when_its_terminal_closes(corpus, spawn):
    ours, theirs = pty.openpty()
    process = spawn("train", corpus, "--steps", 10**6, "--hidden", 16, stderr=theirs)
    os.close(theirs)
    shown = b""
    while b"held out" not in shown:
        shown += os.read(ours, 10_000)
    os.close(ours)
    time.sleep(0.6)  # in which it draws on the closed terminal
    process.send_signal(signal.SIGHUP)
    assert process.wait() == 128 + signal.SIGHUP
    assert Path("models/corpus.safetensors.resume").exists()
    assert textgen.load().sample(length=20)
