import json
import os
import shutil
import sys
import tomllib
from importlib.metadata import EntryPoint, entry_points

import pytest

from ebbing import EbbingError
from ebbing.external import product
from ebbing.external.detection import locate
from ebbing.external.erasure import pipeline
from ebbing.transfer.exporter import export
from support.files import SAMPLES
from support.in_place import erase, texts
from support.processes import python

LANGGRAPH = SAMPLES / "langgraph_sqlite" / "store.db"
JOT = """
import json

from ebbing.external.eraser import RECORD, Eraser, StoredRow, replace_file
from ebbing.external.product import Product
from ebbing.external.source import ExternalMemory, ExternalSource


class JotEraser(Eraser):
    def __init__(self, source):
        self.file = source.paths["file"]

    def files(self):
        return [self.file]

    def rows(self):
        for jot in json.loads(self.file.read_bytes())["jots"]:
            yield StoredRow(jot, jot["id"], RECORD, jot["id"], jot["text"], [jot["text"]], [jot["by"]])

    def group_of(self, memory):
        return memory.locator

    def delete(self, rows):
        replace_file(self.file, [json.dumps({"jots": [row.key for row in self.rows() if row not in rows]}).encode()])


def recognise(probe):
    def rows():
        return probe.memories(lambda where, jot: ExternalMemory(where, jot["id"], jot["text"], [jot["by"]]), "jots")

    if probe.has_key("jots"):
        paths = {"file": probe.path}
        return ExternalSource("jot", "Jot file", str(probe.path), rows, paths=paths, eraser=JotEraser)


def recognise_url(url):
    if url.startswith("jot://"):
        return ExternalSource("jot", "Jot server", url, lambda: (ExternalMemory(t, t, t) for t in ["Served"]))


PRODUCT = Product(recognise=recognise, recognise_url=recognise_url)
GREEDY = Product(order=1, recognise=lambda probe: ExternalSource("all", "greedy store", "", None))
"""


@pytest.fixture(autouse=True)
def _unloaded():
    product.registry.cache_clear()
    yield
    product.registry.cache_clear()
    sys.modules.pop("ebbing_jot", None)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a package out as pip would."""

    def install(*entries, code=JOT):
        (info := tmp_path / "site" / "ebbing_jot-1.0.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: ebbing-jot\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text("\n".join(["[ebbing.products]", *entries]))
        (info.parent / "ebbing_jot.py").write_text(code)
        monkeypatch.syspath_prepend(info.parent)

    return install


@pytest.fixture
def jots(tmp_path):
    rows = [{"id": "1", "by": "mira", "text": "Allergic to peanuts"}, {"id": "2", "by": "ben", "text": "Likes rowing"}]
    (file := tmp_path / "data" / "jots.json").parent.mkdir()
    file.write_text(json.dumps({"jots": rows}))
    return file


def test_another_packages_product_is_found_read_and_erased_from(install, jots):
    install("jot = ebbing_jot:PRODUCT")
    assert [locate(place).title for place in (jots, jots.parent)] == ["Jot file", "Jot file"]
    receipt = erase(jots, subject="mira").document
    assert (receipt["status"], receipt["product"]) == ("complete", "Jot file")
    assert texts(locate(jots)) == ["Likes rowing"]


def test_a_product_may_have_a_url_and_no_eraser(install):
    install("jot = ebbing_jot:PRODUCT")
    assert texts(source := locate("jot://notes")) == ["Served"]
    assert pipeline.why_not_erasable(source).startswith("Ebbing cannot erase from the Jot server")
    with pytest.raises(EbbingError, match="not a PostgreSQL URL"):
        locate("other://notes")


def test_the_lowest_order_is_asked_first(install):
    install("zzz = ebbing_jot:GREEDY")
    assert locate(LANGGRAPH).title == "greedy store"


@pytest.mark.parametrize(
    ("code", "cause"),
    [("import jot_sdk", "No module named 'jot_sdk'"), ("PRODUCT = 1", "it is not a Product"), ("(", "SyntaxError")],
)
def test_a_broken_entry_is_named_and_stops_no_other(install, jots, caplog, code, cause):
    install("jot = ebbing_jot:PRODUCT", code=code)
    assert locate(LANGGRAPH).title == "LangGraph SQLite store"
    (warning,) = caplog.messages
    assert warning.startswith("The product 'jot' (ebbing_jot:PRODUCT) cannot be loaded")
    assert cause in warning
    table = locate(jots)
    assert (table.title, table.caveats[0]) == ("JSON table", warning)


def test_a_crash_in_another_packages_product_names_it(install, jots):
    install("jot = ebbing_jot:BUGGY", code=f"{JOT}BUGGY = Product(recognise=lambda c: {{}}['jots'], recognise_url=int)")
    assert locate(LANGGRAPH).title == "LangGraph SQLite store"
    for place, cause in ((jots, "KeyError: 'jots'"), (jots.parent, "KeyError"), ("jot://notes", "ValueError")):
        with pytest.raises(EbbingError, match=rf"The product 'jot' \(ebbing_jot:BUGGY\) failed .*: {cause}"):
            locate(place)


def test_a_command_reads_through_another_packages_product(install, jots):
    install("jot = ebbing_jot:PRODUCT")
    listed = python("-m", "ebbing_app", "list", jots, PYTHONPATH=os.pathsep.join(sys.path))
    assert (listed.returncode, "Likes rowing" in listed.stdout) == (0, True)
    assert "Read as the Jot file" in listed.stderr


def test_a_store_whose_reader_is_not_registered_is_never_taken_for_a_table(monkeypatch):
    others = [entry for entry in entry_points(group=product.ENTRY_POINTS) if entry.name != "langgraph"]
    monkeypatch.setattr(product, "entry_points", lambda group: others)
    with pytest.raises(EbbingError, match=r"does not register its reader for langgraph\. Reinstall"):
        locate(LANGGRAPH)


def test_what_is_installed_is_what_the_project_declares():
    project = tomllib.loads((SAMPLES.parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = {
        EntryPoint(*entry, product.ENTRY_POINTS) for entry in project["entry-points"][product.ENTRY_POINTS].items()
    }
    assert declared == set(entry_points(group=product.ENTRY_POINTS))


def test_an_export_is_one_only_when_it_is_picked_or_alone(engine, agent, tmp_path):
    agent.remember("Ana likes tea")
    (folder := tmp_path / "data").mkdir()
    file = export(engine, folder / "all.jsonl").path
    assert locate(file).is_export
    assert locate(folder).is_export
    shutil.copy(LANGGRAPH, folder)
    assert locate(folder).title == "LangGraph SQLite store"
