"""A store, seven kinds of work on it, and what must hold however that work ends.

Work tells a `promise` function what it is about to try and what Ebbing has acknowledged.
"""

import json
import os
import shutil
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from ebbing import Store
from ebbing.backup.replay import bring_up_to_date
from ebbing.engine.engine import Engine
from ebbing.engine.ledger_sync import erasures_lacking
from ebbing.erasure.history import issued_receipts
from ebbing.erasure.pipeline import unfinished_erasures
from ebbing.storage.sqlite import scrub
from ebbing.storage.sqlite.schema import FORMAT_VERSION
from support.files import SAMPLES, contents, sql
from support.importing import imported

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
LATER = START + timedelta(days=200)
PEOPLE = ("Zorvath Quillane", "Ysolde Brandtner", "Thaddeus Oyelaran")
FADING, ROWS = "ephemeral-marker", 200


class Scene:
    """The store and the account's folder each have a folder of their own, so that either can be made to fail."""

    def __init__(self, folder):
        self.folder, self.home, self.path = folder, folder / "account", folder / "store" / "team.ebbing"
        self.rows = folder / "rows.csv"

    @classmethod
    def made_for(cls, work, folder):
        scene = cls(folder)
        scene.path.parent.mkdir(parents=True)
        if work is migration:
            shutil.copytree(SAMPLES / "format_1" / "keys", scene.home / "keys")
            shutil.copyfile(SAMPLES / "format_1" / "store.ebbing", scene.path)
            listed = json.loads((SAMPLES / "format_1" / "expected.json").read_bytes())
            scene.before = {memory["id"]: memory["text"] for memory in listed}
            return scene
        scene.rows.write_text("id,text\n" + "".join(f"{n},Imported row {n}\n" for n in range(ROWS)))
        with scene.opened(lambda: START, create=True) as engine, engine.write():
            agent = Store(engine).agent("acme")
            for n in range(12):
                for person in PEOPLE:
                    said = agent.remember(f"{person} said {n} " + "and so on " * (n % 4 * 150), importance=0.95)
                    agent.remember(f"Derived {n} of {person[::-1]}", derived_from=[said.id], importance=0.95)
                agent.remember(f"Lesson {n}", kind="lesson")
                agent.remember(f"{n} {FADING}", importance=0.1)
            scene.before = {memory.id: memory.text for memory in Store(engine).memories()}
        return scene

    def copy(self, folder):
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        copied = Scene(folder)
        copied.before = self.before
        return copied

    def anchored_copy(self, folder):
        copied = self.copy(folder)
        if any(self.home.glob("anchors/*.json")):  # an anchor belongs to a path
            with copied.opened() as engine:
                Store(engine).set_source_version("acme", "anchor", "1")
        return copied

    @contextmanager
    def opened(self, clock=lambda: LATER, create=False):
        os.environ["EBBING_HOME"] = str(self.home)
        with closing(Engine.open(self.path, clock=clock, create=create)) as engine:
            yield engine

    def run(self, work, promise, clock=lambda: LATER):
        with self.opened(clock) as engine:
            work(self, engine, promise)

    def about(self, person):
        return [id_ for id_, text in self.before.items() if person in text or person[::-1] in text]

    def holds_bytes_of(self, text):
        stored = b"\xff".join([*contents(self.path.parent).values(), *contents(self.home).values()])
        return text.lower().encode()[-8:] in stored.lower()


def writing(scene, engine, promise):
    agent = Store(engine).agent("acme")
    for n in range(12):
        memory = agent.remember(f"Written {n} " + "at length " * (n % 3 * 400), importance=0.95)
        promise("stored", memory.id, memory.text)
        agent.recall("written", k=2)


def importing(scene, engine, promise):
    promise("importing")
    with patch("ebbing.external.source.BATCH_ROWS", ROWS // 4):
        imported(engine, scene.rows)
    promise("imported")


def review(scene, engine, promise):
    reviewer = Store(engine).reviewer("dana")
    for n, id_ in enumerate(id_ for id_, text in scene.before.items() if text.startswith("Lesson")):
        promise("status", id_, (reviewer.reject(id_, "No") if n % 2 else reviewer.confirm(id_)).status)


def erasure(scene, engine, promise):
    """The first zeroes unused space, as in a large store, and the second rewrites the file."""
    for person, limit in zip(PEOPLE, (0, scrub.REWRITE_UP_TO_BYTES), strict=False):
        promise("erasing", person)
        with patch.object(scrub, "REWRITE_UP_TO_BYTES", limit):
            complete = Store(engine).reviewer("dana").erase(subject=person).complete
        promise("erased", person, complete)


def sweep(scene, engine, promise):
    promise("sweeping")
    done = Store(engine).sweep()
    promise("swept", list(done.swept), done.scrubbed)


def rotation(scene, engine, promise):
    store = Store(engine)
    for n in range(4):
        store.reviewer("dana").rotate_write_key()
        promise("write keys", n + 2)
        memory = store.agent("acme").remember(f"Under key {n}", importance=0.95)
        promise("stored", memory.id, memory.text)


def migration(scene, engine, promise):
    """Opening does it."""


WORKS = (writing, importing, review, erasure, sweep, rotation, migration)


def check(scene, promises):
    """Nothing acknowledged is lost, nothing looks like tampering, and what was cut off can be finished."""
    for promise in promises:
        match promise:
            case ["erased", person, True]:
                assert not scene.holds_bytes_of(person)
            case ["swept", [_, *_], True]:
                assert not scene.holds_bytes_of(FADING)
    with scene.opened() as engine:
        _check_as_left(scene, engine, promises)
        gone = _finish(scene, engine, promises)
        assert Store(engine).agent("acme").remember("Carrying on").status == "active"
        verified = Store(engine).verify()
        assert verified.ok, verified.problems
    assert [text for text in gone if scene.holds_bytes_of(text)] == []
    assert sql(scene.path, "PRAGMA integrity_check") == [("ok",)]
    assert sql(scene.path, "PRAGMA user_version") == [(FORMAT_VERSION,)]


def _check_as_left(scene, engine, promises):
    store, expected = Store(engine), dict(scene.before)
    verified = store.verify()
    assert verified.ok, verified.problems
    found = {memory.id: memory for memory in store.memories()}
    for promise in promises:
        match promise:
            case ["stored", id_, text]:
                expected[id_] = text
            case ["status", id_, status]:
                assert found[id_].status == status
            case ["imported"]:
                assert _imported_rows(store) == ROWS
            case ["erasing", person]:
                assert len({id_ in found for id_ in scene.about(person)}) == 1, "an erasure is all or nothing"
                expected = {id_: text for id_, text in expected.items() if id_ not in scene.about(person)}
            case ["erased", person, _]:
                assert found.keys().isdisjoint(scene.about(person))
            case ["sweeping"]:
                expected = {id_: text for id_, text in expected.items() if FADING not in text}
            case ["swept", ids, _]:
                assert found.keys().isdisjoint(ids)
            case ["write keys", count]:
                with engine.read() as tx:
                    assert len(tx.chain.write_keys) >= count
    assert {id_: found[id_].text for id_ in expected if id_ in found} == expected


def _finish(scene, engine, promises):
    """Returns the texts that must now be in no file."""
    store, gone = Store(engine), []
    if erasing := [promise[1] for promise in promises if promise[0] == "erasing"]:
        assert bring_up_to_date(engine, "dana").proved
        with engine.read() as tx:
            assert (unfinished_erasures(tx), len(erasures_lacking(engine.ledger, engine.database).binding)) == ([], 0)
            statuses = [receipt.document["status"] for receipt in issued_receipts(tx)]
        # The text to search for waits in the account's folder. Without that, the receipt must not claim a search.
        assert statuses.count("unsearched") <= promises.count(["home lost"])
        left = {memory.id for memory in store.memories()}
        gone += [person for person in erasing if left.isdisjoint(scene.about(person))]
    if ["sweeping"] in promises:
        assert store.sweep().ok
        gone.append(FADING)
    if ["importing"] in promises:
        imported(engine, scene.rows)
        assert _imported_rows(store) == ROWS
    return gone


def _imported_rows(store):
    return sum(memory.text.startswith("Imported row") for memory in store.memories())
