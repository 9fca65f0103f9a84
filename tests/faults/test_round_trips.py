"""Fuzzing what the parsers read: random known values, saved in each format in a random style, must come back."""

import csv
import io
import json
import random
from datetime import UTC, date, datetime, timedelta, timezone

import openpyxl
import pytest
import tomlkit

from ebbing import EbbingError
from ebbing.external.tables.choices import TableChoices
from ebbing.lab.scenario_file import read_file
from ebbing.policy.parser import parse_policy, policy_text
from ebbing.privacy.request_lists import read_requests
from ebbing.text_files import json_stream
from ebbing.transfer.source_lists import read_sources
from faults.form import SEED, counts, times
from support.external import memories_in, skipped_in

pytestmark = pytest.mark.slow
WORDS = (
    "tea",
    "Zoë",
    "Ayşe",
    "чай",
    "緑茶",
    "🍵",
    '"',
    '""',
    ",",
    ";",
    "|",
    "\t",
    "\n",
    "\\",
    "'",
    "{",
    "]",
    "NaN",
    "  ",
)
NAMES = ("Ana Ruiz", "Zoë Müller", "Ayşe Çelik", "Иван Петров", "O'Neil Okafor")
HEADER = ("user", "text", "created", "importance")
# Each with whether the day is first, where that must be said.
TIME_STYLES = (
    (datetime.isoformat, None),
    (lambda time: time.astimezone(timezone(timedelta(hours=5, minutes=30))).isoformat(), None),
    (lambda time: f"{time.astimezone(timezone(timedelta(hours=2))):%a %b %d %Y %H:%M:%S} GMT+0200", None),
    (lambda time: f"{time:%d.%m.%Y %H:%M}", None),
    (lambda time: f"{time:%d/%m/%Y %H:%M}", True),
    (lambda time: f"{time:%m/%d/%y %I:%M %p}", False),
    (lambda time: f"{time:%d-%b-%y %H:%M}", None),
    (lambda time: f"{time:%B %d, %Y at %I:%M %p}", None),
    (lambda time: f"{time.year}年{time.month}月{time.day}日 {time:%H:%M}", None),
    (lambda time: str(int(time.timestamp())), None),
)
SHARE_STYLES = (str, lambda share: str(share).replace(".", ","), lambda share: f"{share:.0%}")


def rounds(kind):
    for number in range(times(60, 1_000)):
        print("round", number)
        yield random.Random(f"{SEED} {kind} {number}")
        counts["round trips"] += 1


def any_text(chance):
    return " ".join(["Likes", *chance.choices(WORDS, k=chance.randrange(8)), "a lot."])


def any_time(chance):
    return datetime(1980, 1, 1, tzinfo=UTC) + timedelta(minutes=chance.randrange(46 * 365 * 24 * 60))


def any_memories(chance):
    return [
        (chance.choice(NAMES), any_text(chance), any_time(chance), chance.randrange(1, 100) / 100)
        for _ in range(chance.randint(2, 12))
    ]


def save(file, text, chance):
    """Returns the encoding to name."""
    encoding = chance.choice(("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gb18030"))
    file.write_text(text, encoding, newline=chance.choice(("\n", "\r\n", "\r")))
    return None if encoding.startswith("utf-8") else encoding


def as_csv(rows, chance):
    order = chance.sample(range(len(rows[0])), len(rows[0]))
    titles, padding = [["Saved from a spreadsheet"], []] * chance.randrange(2), [""] * chance.randrange(3)
    quoting = chance.choice((csv.QUOTE_MINIMAL, csv.QUOTE_ALL))
    writer = csv.writer(text := io.StringIO(), delimiter=chance.choice(",;\t|"), quoting=quoting, lineterminator="\n")
    writer.writerows(titles)
    for row in rows:
        writer.writerows([[*(row[place] for place in order), *padding], *[padding] * (chance.random() < 0.2)])
    return text.getvalue()


def as_json_lines(rows, chance):
    return "\n".join(
        json.dumps(dict(zip(rows[0], row, strict=True)), ensure_ascii=chance.random() < 0.5) for row in rows[1:]
    )


def as_json(rows, chance):
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    by_column = {key: [record[key] for record in records] for key in rows[0]}
    document = chance.choice((records, {"data": {"items": records}}, dict(enumerate(records)), by_column))
    return json.dumps(document, indent=chance.choice((None, 1, "\t")), ensure_ascii=chance.random() < 0.5)


def read(file, choices=None):
    return [(*m.owners, m.text, m.created, m.importance) for m in memories_in(file, choices)]


@pytest.mark.parametrize("written", [as_csv, as_json, as_json_lines])
def test_tables(tmp_path, monkeypatch, written):
    for chance in rounds(written.__name__):
        monkeypatch.setattr(json_stream, "_CHUNK", chance.choice((7, 100, 100_000)))
        memories, (spelt, day_first), share = any_memories(chance), *map(chance.choice, (TIME_STYLES, SHARE_STYLES))
        rows = [(owner, text, spelt(time), share(importance)) for owner, text, time, importance in memories]
        encoding = save(tmp_path / "table", written([HEADER, *rows], chance), chance)
        assert read(tmp_path / "table", TableChoices(encoding=encoding, day_first=day_first)) == memories
        try:
            unaided = read(tmp_path / "table")
        except EbbingError:
            assert encoding or day_first is not None
        else:  # rows may be reported, but none is read as something else
            assert unaided == memories or (set(unaided) < set(memories) and skipped_in(tmp_path / "table"))


def test_workbooks(tmp_path):
    for chance in rounds("workbooks"):
        memories, margin = any_memories(chance), [None] * chance.randrange(3)
        book = openpyxl.Workbook(iso_dates=chance.random() < 0.5)
        rows = [(owner, text, time.replace(tzinfo=None), importance) for owner, text, time, importance in memories]
        for row in (*[["Saved by hand"], []] * chance.randrange(2), HEADER, *rows):
            book.active.append([*margin, *row])
        book.save(tmp_path / "table.xlsx")
        assert read(tmp_path / "table.xlsx") == memories


def test_a_torn_line_costs_only_itself(tmp_path):
    for chance in rounds("torn lines"):
        memories = any_memories(chance) * 2
        rows = [(owner, text, time.isoformat(), importance) for owner, text, time, importance in memories]
        lines, torn = as_json_lines([HEADER, *rows], chance).encode().split(b"\n"), chance.randrange(len(rows))
        lines[torn] = lines[torn][: chance.randrange(1, len(lines[torn]))]
        (file := tmp_path / "table").write_bytes(b"\n".join(lines))
        assert (read(file), list(skipped_in(file))) == (memories[:torn] + memories[torn + 1 :], [f"line {torn + 1}"])


def test_lists_of_sources(tmp_path):
    for chance in rounds("sources"):
        sources = [(f"RÉQ-{n}", f"0{n}.10", any_text(chance), f"https://example.org/{n}") for n in range(6)]
        encoding = save(tmp_path / "list", as_csv([("name", "version", "text", "link"), *sources], chance), chance)
        assert read_sources(tmp_path / "list", encoding) == sources


def test_lists_of_requests(tmp_path):
    for chance in rounds("requests"):
        spelt, day_first = chance.choice(TIME_STYLES[3:])
        kinds = chance.choices(("access", "erasure", "objection"), k=6)
        known = [(f"R-{n}", kind, chance.choice(NAMES), any_time(chance)) for n, kind in enumerate(kinds)]
        known = [(*row, time.replace(year=2020 + 4 * chance.randrange(2))) for *row, time in known]
        rows = [("reference", "type", "name", "received"), *((*row, spelt(time)) for *row, time in known)]
        encoding = save(tmp_path / "list", as_csv(rows, chance), chance)
        requests = read_requests(tmp_path / "list", date(2026, 3, 2), day_first, encoding).requests
        assert [(r.reference, r.kind, *r.names, r.received) for r in requests] == [(*r, t.date()) for *r, t in known]


def test_policies_and_scenarios(tmp_path):
    policy = tomlkit.parse(policy_text("regulated"))
    for chance in rounds("toml"):
        policy["owner"], text = chance.choice(NAMES), any_text(chance)
        scenario = {"name": "A", "given": {"it": {"text": text}}, "then": [{"must_return": ["it"]}]}
        for name, document in (("policy", policy), ("scenarios", {"scenario": [scenario]})):
            encoding, newline = chance.choice(("utf-8", "utf-8-sig")), chance.choice(("\n", "\r\n", "\r"))
            (tmp_path / name).write_text(tomlkit.dumps(document), encoding, newline=newline)
        assert parse_policy(policy_text(tmp_path / "policy")).owner == policy["owner"]
        assert read_file(tmp_path / "scenarios")[0].given["it"].text == text
