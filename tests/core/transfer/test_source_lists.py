import hashlib
import os
import unicodedata

import pytest

from ebbing.model.errors import InvalidInputError
from ebbing.text_files import csv_files
from ebbing.transfer import source_lists
from ebbing.transfer.source_lists import ListedSource, read_sources

CSV = 'name,version,text,link\nRÉQ-1,1.10,"Café, ""hot""\nor cold",https://example.org/1\nREQ-2,007,,\n'
SOURCES = [ListedSource("RÉQ-1", "1.10", 'Café, "hot"\nor cold', "https://example.org/1"), ("REQ-2", "007", "", "")]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs symbolic links and pipes")


def hashed(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()[:16]


def separated(separator):
    return CSV.replace(",", separator).replace(f"Café{separator}", "Café,")


@pytest.fixture
def read(tmp_path):
    def read(content, encoding=None):
        (tmp_path / "list.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sources(tmp_path / "list.csv", encoding)

    return read


@pytest.fixture
def folder(tmp_path):
    def folder(files, encoding=None):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return read_sources(tmp_path, encoding)

    return folder


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        *map(separated, ";\t|"),
        "\ufeffsep=:\r\n" + separated(":").replace("https://example.org/1", '"https://example.org/1"'),
        CSV.replace("\n", "\r\n") + "\x1a",
        CSV.replace("\n", "\r"),
        CSV.rstrip(",\n"),
        f'"Sources, as of May\nSource,Tracker,Version,3\n,,,\n\n{CSV}',
        CSV.replace("\nREQ-2", "\n\n , ,,\nREQ-2") + ",,,\n\n",
        CSV.replace("name,version,text,link", ' Requirement , "VERSION" ,Text:,URL'),
        CSV.replace("link\n", "link,,\n").replace("/1\n", "/1,,,\n"),
        CSV.replace("RÉQ", "RE\u0301Q"),
        f"{CSV}\ufeff{CSV}",
        f"```csv\n{CSV}```\n",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == SOURCES


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_list_is_read_in_the_encoding_that_is_named(read, encoding):
    assert read(CSV.encode(encoding), encoding) == SOURCES


def test_without_a_version_the_text_is_hashed(read):
    version = hashed("Naïve\nmode".encode())
    assert read('text,owner,id\r\n"Naïve\r\nmode",Ann,A\r\n') == [("A", version, "Naïve\nmode", "")]
    assert read('key,version,text\nA,,"Nai\u0308ve\nmode"')[0].version == version


def test_the_name_column_is_the_most_specific_one(read):
    assert read("id,source,name,version\n1,Ann,A,2")[0].name == "A"
    assert read("requirement,key,version\nIt stops.,A,2")[0].name == "A"


def test_long_texts_bare_quotes_and_other_separators_are_just_text(read):
    text = 'A 5" pipe, or two, or more|' * 10_000
    assert read(f"name;text\nA;{text}")[0].text == text


def test_a_header_alone_lists_nothing(read):
    assert read("name,version\n") == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header"),
        ("A,1\nB,2\n", "no header"),
        ("Title\nname,owner\nA,Ann", "Line 2 has no column headed version or text"),
        ("label,version\nA,1", "Line 1 has no column headed name"),
        ("name,version,Version\nA,1,2", "Line 1 has more than one column headed version"),
        ("id,source,version\n1,A,2", "Line 1 has columns headed source and id"),
        (CSV + "\n,3\n", "The name on line 6 is empty"),
        (CSV + "REQ-3\n", "Line 5 has neither a version nor a text"),
        ("sep=,\n" + CSV + "REQ-2,7\n", "Line 6 lists 'REQ-2' again, with other values than line 5"),
        ("name,text\nA,one, two", "Line 2 has 3 values but the header has 2"),
        ('name,text\nA,"open\nB,two\n', "Line 2 has a quoted value that is not closed"),
        ('name,text\nA,"open\nB,"two"\n', "Line 2 has a quoted value that is not closed"),
        ("name,text\nA,a\0b", r"Line 2 holds the control character U\+0000"),
        ("name,text\nA,é\nB,".encode() + b"\xe9", "Line 3 is not UTF-8 text"),
        ("name,text\nA,Привет".encode("cp1251"), "Line 2 is not UTF-8 text"),
        ("name,text\nA,日本語です".encode("shift_jis"), "Line 2 is not UTF-8 text"),
        (CSV.encode("utf-16"), "Line 1 is not UTF-8 text"),
        (b"PK\x03\x04\x14\0", "spreadsheet workbook .* Save the list as CSV"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a PNG picture, not CSV"),
        pytest.param("name,version\n" + "n" * 1001 + ",1", "The name on line 2 is 1,001 bytes", id="long name"),
        pytest.param("name,text\nA," + "t" * 1_000_001, "The text on line 2 is 1,000,001 bytes", id="long text"),
        pytest.param("name,text\nA,b" + "," * 20_000, "Line 2 has more than the limit of 16,384", id="wide"),
    ],
)
def test_a_flawed_list_is_refused_with_the_line_and_the_cause(read, content, cause):
    with pytest.raises(InvalidInputError, match=rf"list\.csv: .*{cause}"):
        read(content)


@pytest.mark.parametrize(("module", "limit"), [(csv_files, "MAX_FILE_BYTES"), (source_lists, "MAX_ROWS")])
def test_a_list_past_a_limit_is_refused(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(InvalidInputError, match="limit of 1 "):
        read(CSV)


def test_a_missing_path_is_refused(tmp_path):
    with pytest.raises(InvalidInputError, match="absent cannot be read"):
        read_sources(tmp_path / "absent")


def test_a_folder_gives_a_source_for_each_visible_file(folder):
    image, pdf = b"\x89PNG\r\n\0", b"%PDF-1.4\r\n"
    hidden = {".env": b"x", ".git/config": b"x", "specs/~$pump.docx": b"x"}
    assert folder({"specs/pump.v2.md": b"Stop.\n", "logo.png": image, "scan.pdf": pdf, "EMPTY": b"", **hidden}) == [
        ("EMPTY", hashed(b""), "", ""),
        ("logo", hashed(image), "", ""),
        ("scan", hashed(pdf), "", ""),
        ("specs/pump.v2", hashed(b"Stop.\n"), "Stop.\n", ""),
    ]


def test_names_that_would_collide_keep_their_extensions(folder):
    names = ["a.md", "a.md.bak", "a.txt", "b", "b.md"]
    assert [source.name for source in folder(dict.fromkeys([*names, "c/a.md"], b"x"))] == [*names, "c/a"]


@posix_only
def test_links_and_pipes_are_left_alone(folder, tmp_path):
    folder({"real/a.md": b"x"})
    (tmp_path / "file").symlink_to(tmp_path / "real/a.md")
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    assert [source.name for source in folder({})] == ["real/a"]
    with pytest.raises(InvalidInputError, match="neither a regular file nor a folder"):
        read_sources(tmp_path / "pipe")


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("chunk", [1, 7, 4096])
def test_a_texts_hash_ignores_how_it_was_saved(folder, monkeypatch, chunk, encoding):
    monkeypatch.setattr(source_lists, "_CHUNK_CHARACTERS", chunk)
    text = "Café – 5 €\n\nopen\n"
    saved = [text.replace("\n", end).encode(each) for end in ("\n", "\r\n", "\r") for each in ("utf-8-sig", encoding)]
    sources = folder({f"{number}.txt": content for number, content in enumerate(saved)}, encoding)
    assert {source[1:3] for source in sources} == {(hashed(text.encode()), text)}
    assert folder({"z.txt": unicodedata.normalize("NFD", text).encode()}, encoding)[-1].version == hashed(text.encode())


def test_a_text_too_long_to_keep_is_still_hashed_as_text(folder):
    most = "123456789\n" * 100_000
    fits, over = folder({"fits": most.encode("utf-16"), "over": f"{most}x".replace("\n", "\r\n").encode()}, "utf-16")
    assert fits.text == most
    assert over == ("over", hashed(f"{most}x".encode()), "", "")


def test_a_document_in_another_encoding_waits_for_it_to_be_named(folder):
    files = {"a.txt": "Привет".encode("cp1251"), "b.txt": "Привет".encode()}
    with pytest.raises(InvalidInputError, match=r"a\.txt: Line 1 is not UTF-8 text"):
        folder(files)
    assert [source[1:3] for source in folder(files, "cp1251")] == [(hashed("Привет".encode()), "Привет")] * 2


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (source_lists, "MAX_FILES"),
        (source_lists, "MAX_ENTRIES"),
        (source_lists, "MAX_FOLDER_BYTES"),
        (source_lists, "MAX_KEPT_CHARACTERS"),
    ],
)
def test_a_folder_past_a_limit_is_refused(folder, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    assert len(folder({"a": b"x", "b": b"x"})) == 2
    with pytest.raises(InvalidInputError, match="limit of 2 "):
        folder({"c": b"x"})
