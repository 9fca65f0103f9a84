"""Files that hold far more than their size suggests, or one giant value, row or nest."""

import io
import json
import random
import struct
import sys
import tracemalloc
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from ebbing import EbbingError
from ebbing.external.detection import detect
from ebbing.external.products import letta
from ebbing.external.tables import workbook, xlsx_archive
from ebbing.external.tables.choices import TableChoices
from ebbing.external.tables.xlsx import Workbook
from ebbing.privacy.request_lists import read_requests
from ebbing.text_files import csv_files, json_stream
from ebbing.transfer.source_lists import read_sources
from support.external import memories_in, skipped_in, texts_in
from support.files import sql_script
from support.importing import imported

TEA = "Ana likes green tea"
RECORD = json.dumps({"text": TEA})
SHEET, TEXTS, STYLES, BOOK = (f"xl/{name}.xml" for name in ("worksheets/a", "sharedStrings", "styles", "workbook"))
LINKS = "xl/_rels/workbook.xml.rels"


def cell(text):
    return f'<c t="inlineStr"><is><t>{text}</t></is></c>'


def sheet(rows="", before=""):
    top = f"<row>{cell('text')}</row><row>{cell(TEA)}</row>"
    return f"<worksheet>{before}<sheetData>{top}{rows}</sheetData></worksheet>"


def book(sheets):
    listed = "".join(f'<sheet name="S{n}" r:id="a"/>' for n in range(sheets))
    return f'<workbook xmlns:r="r"><sheets>{listed}</sheets></workbook>'


def packed(path, parts, method=zipfile.ZIP_DEFLATED):
    links = '<Relationships><Relationship Id="a" Target="worksheets/a.xml"/></Relationships>'
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, text in ({BOOK: book(1), LINKS: links, SHEET: sheet()} | parts).items():
            archive.writestr(name, text)
    return path


def declare_size(path, part, size):
    raw = bytearray(path.read_bytes())
    struct.pack_into("<I", raw, raw.rindex(part.encode()) - 22, size)  # in the zip's own list of its files
    path.write_bytes(raw)


def with_peak_memory(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def calls_in(work):
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls


@pytest.fixture
def file(tmp_path):
    return tmp_path / "table"


@pytest.fixture
def unpacked(monkeypatch):
    """The size of each piece of XML that was parsed."""
    sizes, feed = [], xlsx_archive._Parser.feed
    monkeypatch.setattr(xlsx_archive._Parser, "feed", lambda self, chunk: sizes.append(len(chunk)) or feed(self, chunk))
    return sizes


def giant():
    return "a" * 20_000_000


LONG, WIDE, DENSE, SWOLLEN = "16,000,000 characters", "16,384 columns", "15 cells, rows and other", "250 times its size"
USES_TEXT = '<c t="s"><v>0</v></c>'
ONE_TEXT = f"<sst><si><t>{'a ' * 400_000}</t></si></sst>"
OVERSIZE = {
    "cell": (lambda: {SHEET: sheet(f"<row>{cell(giant())}</row>")}, LONG),
    "number": (lambda: {SHEET: sheet(f"<row><c><v>{giant()}</v></c></row>")}, LONG),
    "shared text": (lambda: {TEXTS: f"<sst><si><t>{giant()}</t></si></sst>"}, LONG),
    "runs": (lambda: {TEXTS: f"<sst><si>{('<r><t>' + 'a' * 10_000 + '</t></r>') * 2_000}</si></sst>"}, LONG),
    "long row": (lambda: {SHEET: sheet(f"<row>{cell('a' * 10_000) * 2_000}</row>")}, LONG),
    "one text along a row": (lambda: {TEXTS: ONE_TEXT, SHEET: sheet(f"<row>{USES_TEXT * 99}</row>")}, LONG),
    "one text down a column": (lambda: {TEXTS: ONE_TEXT, SHEET: sheet(f"<row>{USES_TEXT}</row>" * 999)}, SWOLLEN),
    "cells in a row": (lambda: {SHEET: sheet(f"<row>{'<c/>' * 5_000_000}</row>")}, WIDE),
    "one cell again": (lambda: {SHEET: sheet("<row>" + '<c r="A3"/>' * 99_000 + "</row>")}, WIDE),
    "far column": (lambda: {SHEET: sheet('<row><c r="ZZZZZZ3"><v>1</v></c></row>')}, WIDE),
    "far row": (lambda: {SHEET: sheet('<row r="99999999999"><c><v>1</v></c></row>')}, "1,048,576 rows"),
    "far cells": (lambda: {SHEET: sheet('<row><c r="XFD3"><v>1</v></c></row>' * 9_000)}, DENSE),
    "sheets": (lambda: {BOOK: book(99_000)}, "100 sheets"),
    "attribute": (lambda: {STYLES: f'<styleSheet a="{giant()}"/>'}, "1,000,000 bytes"),
    "attributes": (lambda: {STYLES: "<a>" + f'<b c="{"a" * 990_000}"/>' * 20 + "</a>"}, SWOLLEN),
    "comment": (lambda: {LINKS: f"<a><!--{giant()}--></a>"}, "1,000,000 bytes"),
    "nesting": (lambda: {SHEET: sheet("<a>" * 1_000_000)}, "64 levels"),
    "entities": (lambda: {TEXTS: '<!DOCTYPE a [<!ENTITY b "c">]><sst>&b;</sst>'}, "entities"),
}
CROWDED = {
    "empty rows": lambda: {SHEET: sheet("<row/>" * 3_000_000)},
    "empty cells": lambda: {SHEET: sheet(f"<row>{'<c/>' * 9_000}</row>" * 500)},
    "texts": lambda: {TEXTS: f"<sst>{'<si/>' * 4_000_000}</sst>"},
    "styles": lambda: {STYLES: f"<a><cellXfs>{'<xf/>' * 4_000_000}</cellXfs></a>"},
}


@pytest.mark.parametrize("kind", OVERSIZE)
def test_an_oversize_workbook_is_refused_early_by_the_name_of_the_limit(file, unpacked, kind):
    parts, limit = OVERSIZE[kind]
    with pytest.raises(EbbingError, match=limit):
        texts_in(packed(file, parts()))
    assert sum(unpacked) < 17_000_000


@pytest.mark.slow
@pytest.mark.parametrize("kind", CROWDED)
def test_millions_of_empty_things_are_refused_early(file, unpacked, kind):
    with pytest.raises(EbbingError, match=f"{DENSE}|1,048,576 rows"):
        texts_in(packed(file, CROWDED[kind]()))
    assert sum(unpacked) < 10_000_000


def test_the_sheets_samples_are_limited_together(file, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_SAMPLED_CHARACTERS", 50_000)
    with pytest.raises(EbbingError, match="limit of 50,000 characters"):
        detect(packed(file, {BOOK: book(9), SHEET: sheet(f"<row>{cell('a' * 9_000)}</row>")}))


@pytest.mark.parametrize(
    ("part", "size", "message"),
    [(SHEET, 3_000_000_000, "2,000,000,000 bytes"), (BOOK, 300_000_000, "250,000,000 bytes"), (SHEET, 99, "damaged")],
)
def test_a_zip_header_that_lies_gains_nothing(file, unpacked, part, size, message):
    packed(file, {SHEET: sheet(" " * 1_000_000)})
    declare_size(file, part, size)
    with pytest.raises(EbbingError, match=message):
        detect(file)
    assert sum(unpacked) < 1_000


def test_compression_that_cannot_be_streamed_is_refused(file):
    with pytest.raises(EbbingError, match="compressed in a way"):
        detect(packed(file, {}, zipfile.ZIP_BZIP2))


def test_a_sheet_that_is_missing_is_not_passed_over(file):
    with pytest.raises(EbbingError, match="'S0' is missing"):
        detect(packed(file, {LINKS: "<Relationships/>"}))


def test_every_way_in_refuses_it(file, engine):
    packed(file, OVERSIZE["one cell again"][0]())
    with pytest.raises(EbbingError, match=WIDE):
        imported(engine, file)
    with pytest.raises(EbbingError, match=WIDE):
        detect(file, TableChoices(has_header=True))
    for read_list in (read_sources, lambda path: read_requests(path, date(2026, 3, 2))):
        with pytest.raises(EbbingError, match=r"workbook .* Save the list as CSV"):
            read_list(file)


def test_a_false_dimension_a_stray_cell_and_unread_parts_cost_nothing(file, unpacked):
    usual = f"<row>{cell(TEA)}</row>" * 3
    last = f'<row r="1048576">{cell("The last row")}<c r="XFD1048576"><v>7</v></c></row>'
    packed(
        file, {SHEET: sheet(usual + last, '<dimension ref="A1:XFD1048576"/>'), "xl/theme/theme1.xml": "<" * 1_000_000}
    )
    found = [(memory.where, memory.text, memory.extra) for memory in memories_in(file)]
    assert found == [
        *((f"row {n}", TEA, {}) for n in range(2, 6)),
        ("row 1048576", "The last row", {"Column 16384": 7}),
    ]
    assert sum(unpacked) < 2_000


@pytest.mark.slow
def test_an_honest_workbook_pays_its_own_way_and_is_never_held_whole(file, monkeypatch):
    monkeypatch.setattr(xlsx_archive, "FREE_BYTES", 0)
    monkeypatch.setattr(xlsx_archive, "FREE_NODES", 0)
    texts = [f"Note {n}: " + "the same words again " * 100 for n in range(2_000)]
    packed(file, {SHEET: sheet("".join(f'<row r="{n}">{cell(text)}</row>' for n, text in enumerate(texts, 3)))})
    assert texts_in(file) == [TEA, *texts]
    assert with_peak_memory(lambda: sum(1 for _ in detect(file).rows()))[1] < sum(map(len, texts)) / 3


@pytest.mark.parametrize(("epoch", "iso_dates"), [(WINDOWS_EPOCH, False), (MAC_EPOCH, False), (WINDOWS_EPOCH, True)])
def test_cells_read_as_openpyxl_reads_them(file, epoch, iso_dates):
    values = [None, 0, -7, 2**40, 0.25, 1e-30, True, False, " Zoë <&> 😀\n", "#N/A", "=1+1", CellRichText("a", "b")]
    values += [datetime(2026, 3, 14, 9, 30), date(2026, 3, 14), time(9, 30), timedelta(hours=30)]  # noqa: DTZ001
    chance, made = random.Random(0), openpyxl.Workbook(iso_dates=iso_dates)
    made.epoch = epoch
    for _ in range(40):
        made.active.append([*chance.choices(values, k=8), "end"])
    made.save(data := io.BytesIO())
    file.write_bytes(data.getvalue())
    expected = openpyxl.load_workbook(data, data_only=True).active.values
    with file.open("rb") as opened:
        rows = [cells for _, cells in Workbook(xlsx_archive.Archive(opened)).rows("Sheet")]
    assert repr(rows) == repr([list(row) for row in expected])


def test_prefixes_reading_aids_and_escapes_are_understood(file):
    runs = "<x:r><x:t>One_x000A_two </x:t></x:r><x:r><x:t>_x005F_x000A_</x:t></x:r><x:rPh><x:t>aid</x:t></x:rPh>"
    texts = f'<x:sst xmlns:x="x"><x:si>{runs}</x:si></x:sst>'
    assert texts_in(packed(file, {TEXTS: texts, SHEET: sheet(f"<row>{USES_TEXT}</row>")})) == [TEA, "One\ntwo _x000A_"]


@pytest.mark.parametrize(
    ("record", "limit"),
    [
        (lambda: '{"text": "a", "x": [' + "{}," * 2_000_000 + "1]}", "500,000 lists and objects"),
        (lambda: json.dumps({"text": "a"} | dict.fromkeys(range(17_000), 1)), WIDE),
        (lambda: '{"text": "a", "x": ' + "[" * 99_000 + "]" * 99_000 + "}", "16 levels"),
    ],
    ids=["values", "keys", "nesting"],
)
def test_an_oversize_line_of_json_is_skipped_and_the_rest_load(file, record, limit):
    file.write_text("\n".join([RECORD, record(), RECORD]))
    skipped, peak = with_peak_memory(lambda: skipped_in(file))
    assert limit in skipped["line 2"]
    assert texts_in(file) == [TEA, TEA]
    assert peak < 40_000_000


def test_brackets_in_a_text_are_not_counted_as_lists(file):
    text = '\\"[{' * 200_000 + "[" * 150_000
    file.write_text("\n".join([RECORD, json.dumps({"text": text})]))
    assert texts_in(file) == [TEA, text]


def test_a_record_or_an_agent_file_of_countless_objects_is_refused_unbuilt(file, monkeypatch):
    file.write_text('[{"text": "a", "x": [' + "{}," * 200_000 + "1]}]")
    monkeypatch.setattr(json_stream, "MAX_CONTAINERS", 1_000)
    with pytest.raises(EbbingError, match="1,000 lists and objects"):
        list(json_stream.members(file, "utf-8", ()))
    file.write_text(json.dumps({"agents": [], "blocks": [{}] * 1_000}))
    monkeypatch.setattr(letta, "MAX_CONTAINERS", 1_000)
    with pytest.raises(EbbingError, match="1,000 lists and objects"):
        texts_in(file)


def test_a_giant_key_is_kept_and_not_repeated_for_each_of_its_values(file):
    record = {"(" * 300_000: dict.fromkeys(map(str, range(999)), 1)}
    file.write_text(json.dumps([{"text": TEA, **record}]))
    (memory,), peak = with_peak_memory(lambda: memories_in(file))
    assert memory.extra == record
    assert peak < 30_000_000


def test_many_lists_are_not_each_a_pass_through_the_file(file):
    def work_for(count):
        file.write_text(json.dumps({f"list{n}": [{"text": TEA}] for n in range(count)} | {"memories": ["It is here"]}))
        return calls_in(lambda: texts_in(file))

    assert work_for(200) < 6 * work_for(50)
    assert texts_in(file) == ["It is here"]


def test_one_long_default_does_not_fill_the_sample_of_a_table(file):
    rows = ", ".join([f"('{TEA}')"] * 200)
    default = f"ALTER TABLE notes ADD COLUMN more DEFAULT '{'a' * 500_000}'"
    sql_script(file, f"CREATE TABLE notes (text); INSERT INTO notes VALUES {rows}; {default}")
    assert with_peak_memory(lambda: detect(file))[1] < 20_000_000


def test_quotes_that_never_close_are_not_followed_again_from_every_line(file, monkeypatch):
    monkeypatch.setattr(csv_files, "_HEAD_CHARACTERS", 1_000)
    file.write_text(f"text,user\n{TEA},ana\n" + 'x","\n' * 2_000)
    with pytest.raises(EbbingError, match="like very many before it"):
        texts_in(file)


def test_a_quoted_value_of_endless_lines_names_the_limit(monkeypatch):
    monkeypatch.setattr(csv_files, "MAX_ROW_LINES", 5)
    flaw = next(csv_files.split_rows(enumerate(['"a\n', *["b\n"] * 9, 'c"\n'], 1), ","))
    assert "within the limit of" in flaw.fault


def test_a_giant_quoted_row_is_not_copied_for_each_cell():
    class Line(str):
        def __getitem__(self, part):
            copied.append(len(piece := super().__getitem__(part)))
            return piece

    copied, text = [], Line('"1",' * 20_000)
    (flaw,) = csv_files.split_rows([(1, text)], ",")
    assert WIDE in flaw.fault
    assert sum(copied) <= len(text)
