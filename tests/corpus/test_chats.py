"""Chat logs and the exports of messengers give what people typed, and nothing else."""

import json

import pytest

from textgen.errors import TextgenError

CHAT = [
    ("Ada Vale", "lost the key :( again :)"),
    ("🦊", "try keys[0] or [the mat]"),
    ("Ada Vale", "ok"),
]


@pytest.mark.parametrize(
    "stamp",
    [
        "3/1/24, 9:15\u202fPM - ",
        "01.03.24,\xa021:15\xa0-\xa0",
        "1/3/2024, 9:15 p. m. - ",
        "2024/3/1 下午9:15 - ",
        "2024. 3. 1. 오후 9:15 - ",
        "01/03/2024 à 21:15 - ",
        "١/٣/٢٠٢٤، ٩:١٥ م - ",
        "[01/03/2024, 21:15:07] ",
        "[2024-03-01, 9:15:07 PM] ",
        "[21.15, 1.3.2024] ",
    ],
)
def test_whatsapp_in_any_locale(reading, stamp):
    lines = [
        f"{stamp}Messages and calls are end-to-end encrypted.",
        f"{stamp}Ada Vale: lost the key :(\nagain :)",
        f"{stamp}🦊: <Medien ausgeschlossen>",
        f"\u200e{stamp}🦊: \u200eimagen omitida",
        f"{stamp}🦊: IMG-20240301-WA0001.jpg (file attached)",
        f"{stamp}🦊: try keys[0] or [the mat]",
        f"{stamp}Ada Vale changed the group's icon",
        f"{stamp}Ada Vale: ok <This message was edited>",
    ]
    assert reading.speeches("\r\n".join(lines)) == CHAT


def test_irc_without_its_notices(reading):
    log = (
        "[09:15] <@ada> read argv[1] (as root)\n=== tom is now known as ][Tom][\n"
        "[09:16] -!- eve has joined\n[09:16]  * ada waves\n[09:17] <][Tom][> thanks :]\n"
    )
    assert reading.speeches(log) == [("ada", "read argv[1] (as root)"), ("][Tom][", "thanks :]")]


def telegram():
    messages = [{"id": 1, "type": "message", "from": a, "from_id": "u", "text": t} for a, t in CHAT]
    messages[1]["text"] = ["try ", {"type": "code", "text": "keys[0]"}, " or [the mat]"]
    service = {"id": 2, "type": "service", "actor": "Ada Vale", "text": "pinned"}
    photo = {"id": 3, "type": "message", "from": "🦊", "from_id": "u", "text": ""}
    return {"name": "Flat", "type": "private_group", "messages": [service, *messages, photo]}


def discord():
    messages = [
        {"type": "Default", "content": t, "author": {"id": "1", "name": a}} for a, t in CHAT
    ]
    notice = {"type": "ChannelPinnedMessage", "content": "Pinned.", "author": {"name": "🦊"}}
    return {"guild": {"name": "Flat"}, "channel": {"name": "keys"}, "messages": [notice, *messages]}


@pytest.mark.parametrize(
    "export",
    [
        telegram(),
        {"about": "Your data.", "chats": {"list": [telegram()]}},
        discord(),
        [{"User": who, "Text": text} for who, text in CHAT],
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_export_of_any_shape(reading, export, encoding):
    content = json.dumps(export, indent=1, ensure_ascii=encoding == "utf-8").encode(encoding)
    assert reading.speeches(content, "result.JSON") == CHAT
    assert reading.text(content, "result.json") == "".join(text + "\n" for _, text in CHAT)


def test_a_twitter_archive_without_retweets_or_entities(reading):
    texts = "Salt &amp; vinegar &lt;3", "RT @tom: not mine", "Rain."
    posts = [{"tweet": {"id_str": "1", "full_text": text, "lang": "en"}} for text in texts]
    archive = "window.YTD.tweets.part0 = " + json.dumps(posts)
    assert reading.text(archive, "tweets.js") == "Salt & vinegar <3\nRain.\n"
    assert reading.remarks == ["tweets.js: service messages or retweets left out: 1."]


def test_json_of_plain_strings_is_decoded(reading):
    episodes = json.dumps({"one": "Ada: It’s late.\nTom: Is it?", "two": ["Ada: Yes.\nTom: Oh."]})
    assert reading.text(episodes, "a.json") == "Ada: It’s late.\nTom: Is it?\nAda: Yes.\nTom: Oh.\n"
    assert reading.cast(episodes, "a.json") == {"Ada": 2, "Tom": 2}


@pytest.mark.parametrize("content", ['{"text": "cut', "[" * 100_000])
def test_broken_json_names_its_line(reading, content):
    with pytest.raises(TextgenError, match="line 1: not valid JSON"):
        reading.text(content, "a.json")
