import random
import textwrap

import pytest

from textgen.corpus.plays import play_speeches
from textgen.corpus.reader import count_speakers
from textgen.corpus.speakers import Speaker
from textgen.errors import TextgenError
from textgen.options import ReadOptions

CAST = ["Ada", "Mrs. Vale", "Old Tom", "Zoë", "Dr. O'Hare"]
SENTENCES = [
    "Yes.",
    "Well. I never!",
    "Who left the gate open?",
    "The river is rising, and the boat is still tied to the post, so mind this: hurry.",
    "I told you so, Ada.",
    "No. It was the cat, or it was the wind, and I shall not say which.",
    "Come at 10:30, and bring the lamp.",
]
STYLES = {
    "colon": "{name}: {text}\n",
    "colon, spaced": "{NAME} (slowly): {text}\n\n",
    "colon, above": "{name}:\n{text}\n\n",
    "stop": "{name}. {text}\n\n",
    "stop, dense": "{NAME}. {text}\n",
    "stop, indented": "   {name}. {text}\n",
    "stop, above": "{NAME}.\n{text}\n\n [_Exit._]\n\n",
    "aside": "{name} (turning to the window and\nback again). {text} (Sits.)\n\n",
    "bracket": "{NAME} [aside] {text}\n\n",
    "italic": "_{name}._ {text}\n\n",
    "bold": "**{name}:** {text}\n\n",
    "bare": "{NAME}\n{text}\n\n",
    "screenplay": "          {NAME} (V.O.)\n     (beat)\n{text}\n\nA door slams!\n\nCUT TO:\n\n",
    "tab": "{NAME}\t{text}\n\n",
    "dash": "{NAME} — {text}\n\n",
    "French": "{NAME}, à part.\n{text}\n\n",
    "chat": "[2024-03-01 09:15:02] {name}: {text}\n",
    "phone": "1/3/24, 9:15 PM - {name}: {text}\n1/3/24, 9:16 PM - Someone left\n",
    "IRC": "09:15 <{name}> {text}\n",
    "meeting": "{name}  0:42\n{text}\n\n",
}


def speeches(text):
    return [tuple(speech) for speech in play_speeches(textwrap.dedent(text).split("\n"))]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("style", STYLES)
def test_a_play_is_read_back_in_any_style(style, seed):
    chance = random.Random(seed)
    said = [
        (chance.choice(CAST), " ".join(chance.choices(SENTENCES, k=chance.randint(1, 4))))
        for _ in range(60)
    ]
    play = "ACT I\n\nSCENE II. A kitchen.\n\n" + "".join(
        STYLES[style].format(name=name, NAME=name.upper(), text=textwrap.fill(text, 60))
        for name, text in said
    )
    expected = [(name.upper() if "NAME" in STYLES[style] else name, text) for name, text in said]
    assert speeches(play) == expected


@pytest.mark.parametrize(
    ("one", "other", "mark", "text"),
    [
        ("王掌柜", "小李", "：", "今天下雨了，你还出门吗？"),
        ("علی‌رضا", "مادر بزرگ", ": ", "امروز باران می‌بارد."),
        ("Анна Петровна", "Первый сосед", ". ", "Сегодня идёт дождь."),
        ("सीता", "मोहन", ": ", "आज बारिश हो रही है।"),
        ("王掌柜", "小李", "\u3000", "请喝茶。"),
        ("Ada_Vale", "tom99", ": ", "lol ok"),
        ("Q", "A", ". ", "Yes. That is so."),
        ("1 Clown", "Ros. and Guil", ".\n", "Ay, my lord."),
    ],
)
def test_names_may_be_of_any_kind(one, other, mark, text):
    play = f"{one}{mark}{text}\n\n{other}{mark}{text}\n\n" * 3
    assert speeches(play) == [(one, text), (other, text)] * 3


def test_directions_go_and_the_speech_after_them_stays():
    play = """
        Ada: Miss Brown.

        ACT I

        Ada. Stay here. [She goes to
        the door.] I will look.

        [Exit Tom.

        The night is very dark.

        Tom (outside). Hallo! (Knocks.) Hallo!

        Ada opens the door. The lamp goes out.

        Ada. [Faints.]

        Tom. Good night, says the wrapped line to
        Ada. And so it ends.

        Both. Good night.

        ACT II

        Is it morning? Nobody knows.

        Ada. Morning.
    """
    assert speeches(play) == [
        ("Ada", "Stay here. I will look. The night is very dark."),
        ("Tom", "Hallo! Hallo!"),
        ("Tom", "Good night, says the wrapped line to Ada. And so it ends."),
        ("Both", "Good night."),
        ("Ada", "Morning."),
    ]


def test_parentheses_within_sentences_are_spoken():
    play = "  Kin. I pray you (good Sir) be\nstill\n\nEnter Boy.\n\n  Boy. I am (my Lord) so\n\n"
    said = [("Kin", "I pray you (good Sir) be still"), ("Boy", "I am (my Lord) so")]
    assert speeches(play * 2) == said * 2


def test_an_interview_keeps_its_paragraphs_and_a_transcript_loses_its_scenes():
    transcript = """
        [Scene: The shop.]

        Host: Why boats?

        Guest: They float.

        That was the whole reason.

        Host laughs.

        Commercial Break

        Host: Thanks.
        Guest: Not at all.
    """
    assert speeches(transcript) == [
        ("Host", "Why boats?"),
        ("Guest", "They float. That was the whole reason."),
        ("Host", "Thanks."),
        ("Guest", "Not at all."),
    ]


def test_a_play_with_a_paragraph_a_line_loses_its_unmarked_directions():
    long = "Дождь идёт с самого утра, и дорога размокла. " * 3 + "Вот и всё."
    play = f"Анна. {long}\nПауза.\nЯ останусь дома.\nПётр встаёт.\nПётр (тихо). Хорошо.\n" * 3
    assert speeches(play) == [("Анна", f"{long} Я останусь дома."), ("Пётр", "Хорошо.")] * 3


def test_one_play_may_mix_colons_and_stops():
    play = "Ada: One.\n\nTOM. Two: three.\n\nAda (aside). Four.\n\nTOM [aside] Five.\n\n"
    said = [("Ada", "One."), ("TOM", "Two: three."), ("Ada", "Four."), ("TOM", "Five.")]
    assert speeches(play + "Ada: Six.\n\n" * 3) == said + [("Ada", "Six.")] * 3


def test_a_scrap_of_dialogue_is_enough():
    assert speeches("Ada: Hello.\nTom: Goodbye.") == [("Ada", "Hello."), ("Tom", "Goodbye.")]


PLAY = "MRS. VALE: Tea?\nTom_Reed: No.\nMrs Vale: Cake, then?\nMRS. VALE: Do.\nTom_Reed: Yes.\n"


def test_spellings_of_a_name_are_one_speaker(reading):
    speakers = count_speakers([reading.save("tea.txt", PLAY)], ReadOptions(), reading)
    assert speakers == [Speaker("MRS. VALE", 3, 18), Speaker("Tom_Reed", 2, 7)]
    assert reading.text(PLAY, speaker="mrs. vale") == "Tea?\nCake, then?\nDo.\n"
    assert reading.text(PLAY, speaker="Tom Reed") == "No.\nYes.\n"


@pytest.mark.parametrize("name", ["Tom", "Tim Read", "Tom Reed the Younger"])
def test_an_unknown_speaker_gets_the_nearest_names(reading, name):
    with pytest.raises(TextgenError, match=f"Nobody called '{name}' speaks; try Tom_Reed,"):
        reading.text(PLAY, speaker=name)


def test_a_speaker_need_not_be_in_every_file(reading):
    paths = reading.save("a.txt", "Ada: Hi.\nBo: Ho.\n"), reading.save("b.txt", PLAY)
    assert [text for _, text in reading.documents(*paths, speaker="ada")] == ["Hi.\n"]


def test_prose_has_no_speakers(reading):
    with pytest.raises(TextgenError, match="Found no speakers"):
        reading.cast("It rained all week, and the road, which was never good, went.\n" * 9)


@pytest.mark.parametrize(
    "stray",
    [
        "Credits sequence.",
        "Page 3 of 9",
        "Scene: The yard.",
        "Captain's log, stardate 4.1. I wait.",
    ],
)
def test_a_minor_part_speaks_and_a_stray_line_joins_nobody(reading, stray):
    script = f"Ada: Next.\nTom: Me.\nShort sailor: I was first!\nAda: No.\n{stray}\nTom: Yes.\n"
    assert reading.speeches(script)[2:] == [
        ("Short sailor", "I was first!"),
        ("Ada", "No."),
        ("Tom", "Yes."),
    ]


def test_a_speech_goes_on_after_a_pause(reading):
    play = "Анна. Темно.\nПётр. Да.\nПауза.\nПора домой.\nАнна. Идём.\nПётр. Иду.\n"
    assert reading.speeches(play)[1] == ("Пётр", "Да. Пора домой.")
