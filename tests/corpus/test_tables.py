import csv
import io
import json
import random

import pytest

from textgen.errors import TextgenError

ROWS = [
    ["scene", "character", "dialogue", "line"],
    ["1", "[stage direction]", "Enter Ada", "NA"],
    ["1", "Ada", "The gate is open, Tom;", "1"],
    ["1", "[stage direction]", "Thunder", "NA"],
    ["1", "Ada", "go and shut it.", "2"],
    ["1", "Tom", 'You said "later",\nso I waited.', "3"],
    ["1", "Ada", "[Aside] He never listens.", "4"],
    ["2", "Ada", "Morning.", "5"],
    ["", "", "At last.", "6"],
]
ADA = "The gate is open, Tom; go and shut it.\nHe never listens.\nMorning. At last.\n"


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


OBJECTS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
SPELLINGS = {
    "plain.csv": table(ROWS),
    "semicolons.csv": "sep=;\n" + table(ROWS, delimiter=";"),
    "tabs.tsv": table(ROWS, delimiter="\t"),
    "quoted.CSV": table(ROWS, quoting=csv.QUOTE_ALL).encode("utf-16"),
    "title.csv": table([["Dialogue", "", "", ""], ["Typed by Ada", "2024"], [], *ROWS]),
    "empty rows.csv": table(line for row in ROWS for line in (row, ["", "", "", ""], [])),
    "other names.csv": table([["SCENE", " Speaker Name", "Spoken_Text", "LINE"], *ROWS[1:]]),
    "shifted.csv": table(["", *reversed(row)] for row in ROWS),
    "full width.csv": table([*ROWS[:4], ["1", "Ａｄａ", *ROWS[4][2:]], *ROWS[5:]]),
    "objects.jsonl": "\n\n".join(map(json.dumps, OBJECTS)),
    "array.json": json.dumps(OBJECTS, indent=2),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_of_a_table_gives_the_same_speeches(reading, name):
    assert reading.text(SPELLINGS[name], name, speaker="ADA") == ADA
    assert reading.text(SPELLINGS[name], name, speaker="tom") == 'You said "later", so I waited.\n'
    assert reading.cast(SPELLINGS[name], name) == {"Ada": 3, "Tom": 1}


def test_without_a_speaker_a_table_gives_its_text_column(reading):
    content = 'id,text\n1,"One,\ntwo"\n2,\n3,Three\n'
    assert reading.text(content, "a.csv") == "One,\ntwo\nThree\n"
    assert reading.text(content, "a.csv", lines=True) == "One, two\nThree\n"


@pytest.mark.parametrize("header", ["", "Name\n"])
def test_one_column_needs_no_header(reading, header):
    names = "Ada\nVale, Tom\nZoë\nBo\n"
    assert reading.text(header + names, "names.csv", lines=True) == names


def test_a_text_file_is_a_table_only_when_asked(reading):
    content = "who,said\nAda,Hello\nTom,Goodbye\n"
    assert reading.text(content) == content
    assert reading.text(content, column="Said") == "Hello\nGoodbye\n"
    assert reading.text(content, speaker_column="1", column="2", speaker="tom") == "Goodbye\n"


def test_one_persons_posts_are_not_joined(reading):
    assert reading.text("name,text\nAda,one\nAda,two\n", "a.csv", speaker="Ada") == "one\ntwo\n"


def test_quotes_between_tabs_may_be_text(reading):
    content = 'name\ttext\nAda\t"Go," he said\nTom\t"Never\n'
    assert reading.text(content, "a.tsv") == '"Go," he said\n"Never\n'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            "name,line,text\nAda,Hi,Ho\n",
            "--column. Its columns: 1 'name', 2 'line', 3 'te",
        ),
        ("a.csv", "name,speaker,text\nAda,Bo,Hi\n", "no clear speaker column"),
        ("a.csv", "name,text\nAda,Hi\nTom,Well, well\nAda,Ho\n", "line 3: more cells"),
        ("a.csv", 'name,text\nAda,Hi\nTom,"Well\nAda,Ho\n', "line 3: a quoted cell"),
        ("a.jsonl", '{"name": "Ada", "text": "Hi"}\n{"name": \n', "line 2: not valid JSON"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(reading, name, content, message):
    with pytest.raises(TextgenError, match=message):
        reading.cast(content, name)


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("word\tW ER D\n'em, all\tAH M\n", None),
        ("Word\tPronunciation\nword\tW ER D\n'em, all\tAH M\n", None),
        ('My list,\n\nInput,Output\nword,W ER D\n"\'em, all","AH\tM"\n', None),
        ("id;target;source\n1;W ER D;word\n2;AH M;'em, all\n", None),
        ("said;n;written\nW ER D;1;word\nAH M;2;'em, all\n", "written, said"),
        ("W ER D\t1\tword\nAH M\t2\t'em, all\n", "3,1"),
        ('{"a": "word", "b": "W ER D"}\n{"b": "AH M", "a": "\'em, all"}\n', None),
    ],
)
def test_pairs_come_with_or_without_a_header(reading, content, column):
    assert reading.text(content, pairs=True, column=column) == "word\tW ER D\n'em, all\tAH M\n"


def test_a_missing_side_is_reported_with_its_line(reading):
    content = "one\tun\ntwo\n\n\ttrois\nquestion\tquestion\n"
    assert reading.text(content, pairs=True) == "one\tun\nquestion\tquestion\n"
    assert reading.remarks == ["text.txt: passed over 2 rows with a missing side, on line 2, 4."]


@pytest.mark.parametrize("content", ["one un\ntwo deux\n", "one\tun\teins\ntwo\tdeux\tzwei\n"])
def test_pairs_need_two_columns(reading, content):
    with pytest.raises(TextgenError, match="exactly two columns"):
        reading.text(content, pairs=True)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("seed", range(5))
def test_whatever_the_csv_module_writes_is_read_back(reading, separator, seed):
    chance = random.Random(seed)
    cells = ["".join(["a", *chance.choices("bé ,;|\t\n\"'", k=6), "z"]) for _ in range(40)]
    rows = list(zip(cells[::2], cells[1::2], strict=True))
    expected = "".join(f"{' '.join(a.split())}\t{' '.join(b.split())}\n" for a, b in rows)
    assert reading.text(table(rows, delimiter=separator), pairs=True) == expected


@pytest.mark.parametrize("rows", [10, 30_000])
@pytest.mark.parametrize("last", ['"two\nlines, ""quoted"""', '"No," she said'])
def test_a_tsv_reads_the_same_at_any_length(reading, rows, last):
    filler = "An ordinary row of the table, to fill it."
    table = "id\ttext\n" + f"1\t{filler}\n" * rows + f"2\t{last}\n"
    wanted = 'two\nlines, "quoted"' if "\n" in last else last
    assert reading.text(table, "a.tsv") == f"{filler}\n" * rows + wanted + "\n"


@pytest.mark.parametrize(
    ("table", "options", "wanted"),
    [
        ("Artist,Title,Lyrics\nAda,Rain,It pours.\n", {}, "It pours.\n"),
        ("id,note,text\n1,odd,1984\n2,even,2001\n", {}, "1984\n2001\n"),
        ("tweets\nIt pours.\nIt stops.\n", {}, "It pours.\nIt stops.\n"),
        ("Ada,Who?\nTom,Me.\n", {"column": "2"}, "Who?\nMe.\n"),
        ("output,input\nate,eat\n", {"pairs": True}, "eat\tate\n"),
        (
            "I speak French.,I spoke French.\n",
            {"pairs": True},
            "I speak French.\tI spoke French.\n",
        ),
    ],
)
def test_a_header_decides_and_nothing_else_is_dropped(reading, table, options, wanted):
    assert reading.text(table, "a.csv", **options) == wanted


def test_records_whose_keys_change_are_not_lost(reading):
    records = '{"text": "One."}\n' * 300 + '{"body": "Two."}\n{"id": 3}\n'
    assert reading.text(records, "a.jsonl") == "One.\n" * 300 + "Two.\n"
    assert reading.remarks == ["a.jsonl: passed over 1 row with no text, on line 302."]


def test_odd_speakers_exist(reading):
    table = "speaker,text\nNan,Tea?\nMumbles,(I sold it.)\n['Tom'],(Sighs.) No.\nMumbles,(I did!)\n"
    assert reading.speeches(table, "a.csv") == [
        ("Nan", "Tea?"),
        ("Mumbles", "I sold it."),
        ("Tom", "No."),
        ("Mumbles", "I did!"),
    ]
