import shutil
from pathlib import Path

import pytest

import textgen
from textgen.storage.names import ENGLISH
from textgen.training.events import TrainingObserver


@pytest.fixture(scope="module")
def english():
    return textgen.load(ENGLISH)


def test_it_is_a_finished_model_of_at_most_25_mb(english):
    assert ENGLISH.stat().st_size <= 25_000_000
    assert english.saved.history.finished


def test_it_is_the_default_until_there_is_another(trained, cli):
    result = cli("sample", "--length", 50)
    assert result.out.strip()
    assert "english" in result.err
    Path("models").mkdir()
    shutil.copy(trained("ngram").path, "models/mine.safetensors")
    assert textgen.load().path.stem == "mine"
    compared = cli("score", "-m", "mine", "-m", "english", "Good morning.").out
    assert [line.split()[0] for line in compared.splitlines()[2:]] == ["mine", "english"]


def test_it_prefers_the_grammatical_sentence(cli, corpora):
    asked = "score", "--file", corpora / "grammar.csv", "--compare", "good,bad", "--json"
    (result,) = cli(*asked).records
    assert (result["pairs"], result["accuracy"] >= 0.8) == (100, True)


def test_curly_and_straight_quotes_are_alike(english):
    straight, curly = "\"It's 'late',\" he said. \"I don'", "“It’s ‘late’,” he said. “I don’"
    assert english.score(curly).log_prob == english.score(straight).log_prob
    assert english.score(curly).text == curly
    assert english.score("t", context=curly) == english.score("t", context=straight)
    assert english.score_whole([curly]) == english.score_whole([straight])
    assert english.sample(curly, seed=0, length=40) == english.sample(straight, seed=0, length=40)
    assert english.suggest(curly) == english.suggest(straight)


def test_fine_tuning_needs_no_base_and_reads_quotes_alike(play):
    Path("straight.txt").write_text(play[:3000].replace("’", "'"), "utf-8")
    Path("curly.txt").write_text(play[:3000].replace("'", "’"), "utf-8")
    first, second = (textgen.finetune(f"{n}.txt", steps=4, seed=0) for n in ("straight", "curly"))
    assert first.saved.history.base == second.saved.history.base == ENGLISH.name
    assert first.score("I’m here.").log_prob == second.score("I'm here.").log_prob


def test_a_terse_voice_is_nudged_and_another_script_is_learned_afresh(play):
    class Plans(TrainingObserver):
        def planned(self, model, plan):
            rates.append(plan.lr)
            raise InterruptedError

    rates = []
    Path("play.txt").write_text(play, "utf-8")
    Path("russian.txt").write_text(
        "".join(f"Мама мыла раму {n} раз.\n" for n in range(50)), "utf-8"
    )
    for source, speaker in ("play.txt", "Marguerite"), ("play.txt", "Bosun"), ("russian.txt", None):
        with pytest.raises(InterruptedError):
            textgen.finetune(source, ENGLISH, speaker=speaker, observer=Plans())
    fluent, terse, foreign = rates
    assert fluent == terse == pytest.approx(0.15 * foreign)
