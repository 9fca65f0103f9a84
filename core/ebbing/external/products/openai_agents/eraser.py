"""OpenAI Agents' SQLite sessions. The model's API refuses half of a tool call, or reasoning without its outcome."""

import sqlite3
from collections.abc import Hashable, Iterator

from ebbing.external.eraser import RECORD, Copy, StoredRow, decoded, parsed
from ebbing.external.erasure import nearby_files
from ebbing.external.erasure.packed_values import main_text, said_in
from ebbing.external.source import ExternalSource, ForeignMemory
from ebbing.external.sqlite.eraser import Rowid, SqliteProduct
from ebbing.external.sqlite.reader import opened_copy, quoted, tables_in

_MESSAGE_COLUMNS = {"id", "session_id", "message_data"}
_SESSION_COLUMNS = {"session_id", "created_at", "updated_at"}
# AdvancedSQLiteSession's bookkeeping.
_SIDE_TABLES = {"message_structure", "turn_usage", "branch_reservations", "session_clear_generations"}
# Or erasing someone called "user" would take every question. Encrypted reasoning goes with the item that it led to.
_STRUCTURAL = {"role", "type", "status", "id", "call_id", "encrypted_content"}


class OpenAIAgents(SqliteProduct):
    limits = ("Images and files are found by their session alone, and encrypted reasoning by the item it led to.",)

    def __init__(self, source: ExternalSource) -> None:
        self._database = source.paths["database"].resolve()
        with opened_copy(self._database) as connection:
            columns = {table: set(names) for table, names in tables_in(connection).items()}
        self._messages = [table for table, names in columns.items() if names >= _MESSAGE_COLUMNS]
        self._sessions = [table for table, names in columns.items() if names == _SESSION_COLUMNS]
        self._sessions += sorted(_SIDE_TABLES & columns.keys())
        self.tables = {self._database: (*self._messages, *self._sessions)}
        self.columns = _MESSAGE_COLUMNS.union(_SESSION_COLUMNS, *(columns[table] for table in self._sessions))
        self._picked = nearby_files.picked_folder(source)

    def copies(self) -> Iterator[Copy]:
        yield from super().copies()
        yield from nearby_files.copies_near(self.files(), inside=self._picked)

    def group_of(self, memory: ForeignMemory) -> Hashable:
        return memory.ref["table"], memory.ref["id"]

    def rows(self) -> Iterator[StoredRow]:
        with opened_copy(self._database) as connection:
            groups: dict[int, Hashable] = {}
            for table in self._messages:
                for row in self._items(connection, table):
                    if "message_structure" in self._sessions:
                        groups[row.key.rowid] = row.group
                    yield row
            for table in self._sessions:
                message = "message_id" if table == "message_structure" else "NULL"
                for rowid, raw, number in connection.execute(
                    f"SELECT rowid, session_id, {message} FROM {quoted(table)}"
                ):
                    key, session = Rowid(self._database, table, rowid), decoded(raw)
                    follows = [groups[number]] if number in groups else []
                    where = f"{table}, {session}" + (f", item {number}" if number else "")
                    yield StoredRow(key, key, "session", where, owners=[session], follows=follows)

    def _items(self, connection: sqlite3.Connection, table: str) -> Iterator[StoredRow]:
        following: dict[str, Hashable] = {}
        query = f"SELECT rowid, id, session_id, message_data FROM {quoted(table)} ORDER BY id DESC"
        for rowid, number, raw_session, data in connection.execute(query):
            session, item = decoded(raw_session), parsed(data)
            fields = item if isinstance(item, dict) else {"content": item}
            group: Hashable = (table, number)
            what = RECORD
            if fields.get("type") == "reasoning":
                group, what = following.get(session, group), "reasoning"
            elif "call_id" in fields and "role" not in fields:
                group, what = (table, session, str(fields["call_id"])), "tool call"
            following[session] = group
            strings = [text for text in said_in(fields, ignoring=_STRUCTURAL) if text not in fields]
            text = main_text(strings)
            key = Rowid(self._database, table, rowid)
            yield StoredRow(
                key, group, what, f"{table}, {session}, item {number}", text, strings, [session], thread=session
            )
