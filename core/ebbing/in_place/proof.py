"""Looking again after an erasure: at the rows, at other programs' tables, and at every byte."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from ebbing import home
from ebbing.erasure.proving import Check
from ebbing.erasure.residue import FRAGMENT_BYTES, Fragments
from ebbing.erasure.selector import By, Selector
from ebbing.formats.naming import DEFAULT_SCOPE
from ebbing.in_place.matching import is_machine_made, why_taken
from ebbing.in_place.planning import Plan
from ebbing.in_place.product import Product, Row, decoded, parsed, said_in
from ebbing.model.display import counted
from ebbing.storage import header
from ebbing.storage.bounded import joined

_CHUNK_BYTES = 1 << 20
_PAGE_HEADER_BYTES = 4
_BOUNDARY = b"\xff"


def rows_gone(product: Product, plan: Plan) -> Check:
    erased = {row.identity for row in plan.rows}
    left = sum(row.identity in erased or _is_subjects(plan.selector, row) for row in product.rows())
    detail = f"{counted(len(plan.rows), 'row')} deleted; a new search finds {left:,}. {product.unchecked}"
    return Check("Rows deleted", not left, detail.strip())


def other_tables(product: Product, selector: Selector) -> list[Check]:
    naming = seen = 0
    for values in product.other_tables() if selector.by is By.SUBJECT else ():
        seen += 1
        texts = (text for value in values for text in (decoded(value), *said_in(parsed(value))))
        naming += any(selector.is_mentioned_in(text) for text in texts if not is_machine_made(text))
    detail = f"The subject is named in {naming:,} of {counted(seen, 'table')} that other programs keep in the file."
    advice = " Ebbing does not change those." if naming else ""
    return [Check("Other tables searched", not naming, detail + advice)] if seen else []


def bytes_searched(product: Product, plan: Plan) -> Check:
    fragments = Fragments(folder=home.data_folder())
    fragments.add(name.given for name in plan.selector.names if plan.selector.covers(DEFAULT_SCOPE))
    said = (text for row in plan.rows for text in (row.text, *row.owners, *row.strings))
    fragments.add(decoded(text) for text in said if not is_machine_made(text))
    files = product.files()
    findings = fragments.search(
        lambda: chain.from_iterable(map(_chunks, files)), lambda: joined(product.stored_values())
    )
    detail = (
        f"Looked for {counted(findings.searched, 'fragment')} of {FRAGMENT_BYTES} bytes in "
        f"{counted(len(files), 'file')}: {findings.unexplained:,} left over, "
        f"{findings.shared_with_survivors:,} also used by what stays."
    )
    return Check("Bytes searched", not findings.unexplained, detail)


def _is_subjects(selector: Selector, row: Row) -> bool:
    return selector.by is By.SUBJECT and selector.covers(DEFAULT_SCOPE) and bool(why_taken(selector, row))


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        chunk, carried = bytearray(file.read(_CHUNK_BYTES)), b""
        is_database = chunk.startswith(header.SQLITE_MAGIC) and len(chunk) >= header.HEADER_BYTES
        page_size = header.page_size(bytes(chunk[: header.HEADER_BYTES])) if is_database else 0
        while chunk:
            # No text runs across a page's header, but by chance a header's bytes can seem to continue one.
            for byte in range(_PAGE_HEADER_BYTES) if page_size else ():
                chunk[byte::page_size] = _BOUNDARY * len(range(byte, len(chunk), page_size))
            yield carried + chunk
            chunk, carried = bytearray(file.read(_CHUNK_BYTES)), bytes(chunk[1 - FRAGMENT_BYTES :])
