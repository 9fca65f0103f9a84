"""A quick way to clear plain memories: those with one revision and no pin, count, decision or quarantine.

Most are plain, and loading each as a `Record` would take three times as long. It only ever clears a memory. Whatever
it cannot clear gets the full check, which alone says what is wrong.
"""

import struct
from collections.abc import Sequence
from functools import cache

from ebbing.engine.transaction import ReadTransaction
from ebbing.model.words import spaced, spaced_fields
from ebbing.signing.digests import NO_LISTS, commitment_from, encode, encode_lists, encode_text, record_digest_from


def not_cleared(tx: ReadTransaction, numbers: Sequence[int], special_ids: set[int]) -> list[int]:
    """Of these consecutive memories. The audit chain must have been found sound."""
    try:
        with tx.tables.strict_text():
            cleared = _cleared(tx, numbers[0], numbers[-1], special_ids)
    except (UnicodeError, struct.error, TypeError, AttributeError):  # a value is not of its column's type
        cleared = set()
    return [number for number in numbers if number not in cleared]


def _cleared(tx: ReadTransaction, first: int, last: int, special_ids: set[int]) -> set[int]:
    tables = tx.tables
    lists = tables.plain_rows.lists(first, last)
    encoded, no_tally, no_tags = cache(encode), encode(""), encode("", "") + NO_LISTS

    @cache
    def named(scope: int, kind: int) -> bytes:
        names = tables.labels.texts((scope, kind))
        return encode(names.get(scope, ""), names.get(kind, ""))

    cleared: set[int] = set()
    failed = set(tables.plain_rows.pinned(first, last))
    for (
        number, id_, scope, kind, trusted, created, expires, run, request, importance, touched, recalls,
        likeness, salt, fingerprint, at, author, text, fields, flags, indexed, sealed,
    ) in tables.plain_rows.joined(first, last):  # fmt: skip
        if own := lists.get(number):
            tags, rest = encode_text(run) + encode_text(request) + encode_lists(*own), [*own[0], request, run]
        elif run or request:
            tags, rest = encode_text(run) + encode_text(request) + NO_LISTS, [request, run]
        else:
            tags, rest = no_tags, None
        signed = commitment_from(
            salt, id_, named(scope, kind), trusted, created, expires, tags,
            1, at, encoded(author), text, encoded(fields, flags, ""),
        )  # fmt: skip
        state = record_digest_from(number, importance, 0, touched, recalls, no_tally, likeness, fingerprint, [signed])
        words = f"{spaced(text)}|{fields and spaced_fields(fields)}|{spaced(' '.join(rest)) if rest else ''}"
        (cleared if state == sealed and words == indexed and id_ not in special_ids else failed).add(number)
    return cleared - failed
