import pytest

import textgen
from textgen.report.trace import trace_text


@pytest.fixture(scope="module")
def pairs(corpora):
    return [
        line.split("\t") for line in (corpora / "dates.tsv").read_text("utf-8").splitlines()[1:150]
    ]


def test_it_learns_to_convert_and_reports_how_often(trained, pairs, cli, tmp_path):
    model = trained("pairs")
    (tmp_path / "inputs").write_text(
        "".join(f"{source}\n" for source, _ in pairs), encoding="utf-8"
    )
    outputs = cli("sample", "-m", model.path, "--file", "inputs").out.splitlines()
    right = sum(output == wanted for output, (_, wanted) in zip(outputs, pairs, strict=True))
    assert right / len(pairs) > 0.6
    assert model.saved.history.exact_match == pytest.approx(right / len(pairs), abs=0.15)
    assert outputs[:25] == [model.sample(source) for source, _ in pairs[:25]]


def test_padding_changes_no_score(trained, pairs):
    model = trained("pairs")
    together = [score.log_prob for score in model.scores(map("\t".join, pairs[:20]))]
    alone = [model.score(output, context=source).log_prob for source, output in pairs[:20]]
    assert together == pytest.approx(alone, abs=1e-3)


def test_the_beam_is_ranked_by_score_and_temp_brings_chance(trained):
    model, source = trained("pairs"), "Nov 5, 1970"
    outputs = model.samples(source, 4, beam=6)
    scores = [score.log_prob for score in model.scores(outputs, context=source)]
    assert scores == sorted(scores, reverse=True)
    assert len(set(outputs)) == 4
    assert len(set(model.samples(source, 20))) == 1 < len(set(model.samples(source, 20, temp=3)))


def test_attention_weights_cover_the_input(trained):
    trace = trace_text(trained("pairs").saved, "1970-11-05", "Nov 5, 1970")
    assert "".join(trace.attended) == "Nov 5, 1970\n"
    assert [weights.sum() for weights in trace.attention] == pytest.approx([1] * 11, abs=1e-5)


@pytest.mark.parametrize(("source", "message"), [(" ", "empty"), ("1" * 501, "at most 500")])
def test_an_empty_or_overlong_input_is_explained(trained, source, message):
    with pytest.raises(textgen.TextgenError, match=message):
        trained("pairs").sample(source)


def test_finetuning_reads_pairs_too(trained, pairs, tmp_path):
    rows = "".join(f"{source}\t{output.replace('-', '/')}\n" for source, output in pairs)
    (tmp_path / "slashes.tsv").write_text(rows, encoding="utf-8")
    model = textgen.finetune("slashes.tsv", trained("pairs"), seed=0)
    history = model.saved.history
    assert history.valid_bits_per_char < history.base_valid_bits_per_char / 2
    assert model.sample("Nov 5, 1970").count("/") == 2


def test_a_file_keeps_its_alignment_and_a_bad_line_is_named(trained, cli, tmp_path):
    model, command = trained("pairs"), ("sample", "-m", trained("pairs").path, "--file", "a")
    (tmp_path / "a").write_text("1 May 2001\t2001-05-01\n\n2 May 2001\n\n")
    expected = [model.sample("1 May 2001"), "", model.sample("2 May 2001")]
    assert cli(*command).out.splitlines() == expected
    (tmp_path / "a").write_text("1 May 2001\n" + "x" * 600)
    assert "Line 2 of a" in cli(*command).err
