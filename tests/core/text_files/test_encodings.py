"""Every reader of text files refuses another encoding than UTF-8, with a remedy that works."""

import json
from datetime import date

import pytest
from click.testing import CliRunner

from ebbing import EbbingError
from ebbing.erasure.receipt import read_public_key, read_receipt
from ebbing.external.detection import locate
from ebbing.external.tables.choices import TableChoices
from ebbing.keys.files import read_key_file
from ebbing.lab.scenario_file import read_file
from ebbing.model.errors import EncodingError
from ebbing.policy.parser import policy_text
from ebbing.privacy.request_lists import read_requests
from ebbing.signing.key_file import passphrase_in
from ebbing.transfer.source_lists import read_sources
from ebbing_app import cli
from support.files import SAMPLES

WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def texts(file, encoding):
    return [row.text for row in locate(file, encoding and TableChoices(encoding=encoding)).rows()]


READERS = {
    "csv": ("text,user\n{},ana\n", texts),
    "json": ('[{{"text": "{}"}}]', texts),
    "json lines": ('{{"text": "{}"}}\n\n', texts),
    "letta": ('{{"agents": [], "blocks": [{{"id": "a", "label": "b", "value": "{}"}}]}}', texts),
    "mcp": ('{{"type": "entity", "name": "Ana", "observations": ["{}"]}}\n', texts),
    "sources": ("name,text\nA,{}\n", lambda file, encoding: [s.text for s in read_sources(file, encoding)]),
    "requests": (
        "type,name,received,note\naccess,Ana,2026-01-05,{}\n",
        lambda file, encoding: [r.note for r in read_requests(file, date(2026, 3, 2), None, encoding).requests],
    ),
}


@pytest.mark.parametrize("encoding", WIDE)
@pytest.mark.parametrize("text", ["Ana likes tea", "Айше пьёт чай", "安娜喜欢喝茶" * 200], ids=["ascii", "ru", "zh"])
@pytest.mark.parametrize("reader", READERS)
def test_wide_text_is_read_only_once_its_encoding_is_named(tmp_path, reader, text, encoding):
    template, read = READERS[reader]
    (file := tmp_path / "file").write_text(template.format(text), encoding)
    with pytest.raises(EncodingError, match=r"not UTF-8 text.*--encoding"):
        read(file, None)
    assert read(file, encoding) == [text]


@pytest.mark.parametrize("reader", READERS)
def test_a_file_marked_as_utf_8_is_not_read_in_a_code_page(tmp_path, reader):
    template, read = READERS[reader]
    (file := tmp_path / "file").write_text(template.format("Ayşe likes tea"), "utf-8-sig")
    with pytest.raises(EncodingError, match="not cp1252 text"):
        read(file, "cp1252")
    assert read(file, None) == read(file, "UTF8") == ["Ayşe likes tea"]


def test_a_document_in_utf_16_is_not_taken_for_a_binary_source(tmp_path):
    (tmp_path / "spec.txt").write_text("Stop the pump", "utf-16")
    with pytest.raises(EncodingError, match=r"spec\.txt"):
        read_sources(tmp_path)
    assert read_sources(tmp_path, "utf-16")[0].text == "Stop the pump"


@pytest.mark.parametrize("encoding", WIDE)
@pytest.mark.parametrize(
    "read",
    [policy_text, read_file, read_receipt, read_public_key, read_key_file, lambda f: passphrase_in(f.read_bytes())],
)
def test_ebbings_own_formats_must_be_utf_8(tmp_path, read, encoding):
    (file := tmp_path / "file").write_text(json.dumps({"format": "ebbing"}), encoding)
    with pytest.raises(EbbingError, match=r"is not UTF-8\. Save it as UTF-8"):
        read(file)


def test_an_export_in_another_encoding_is_not_read_as_a_plain_table(tmp_path):
    (file := tmp_path / "export.jsonl").write_text((SAMPLES / "export_1/export.jsonl").read_text("utf-8"), "utf-16")
    for choices in (None, TableChoices(encoding="utf-16")):
        with pytest.raises(EbbingError, match="Save it as UTF-8"):
            locate(file, choices)


@pytest.mark.parametrize(
    ("command", "has_option"), [(("health",), True), (("erase", "--subject", "Ana", "--yes"), False)]
)
def test_only_a_command_that_has_the_option_advises_it(tmp_path, command, has_option):
    (file := tmp_path / "table.csv").write_text("text\nAna likes tea\n", "utf-16")
    message = CliRunner().invoke(cli.ebbing, [*command, str(file)]).stderr
    assert ("Save it as UTF-8" in message, "--encoding" in message) == (True, has_option)
