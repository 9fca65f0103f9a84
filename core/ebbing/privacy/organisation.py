"""Reading and signing the organisation's details."""

from collections.abc import Mapping
from dataclasses import asdict, replace

from ebbing.engine.engine import Engine
from ebbing.engine.signed_records import ORGANISATION, save_signed_record, signed_bodies
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.checks import checked_text, optional_text
from ebbing.model.display import listed
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.model.organisation import DETAILS, MAX_DETAIL_BYTES, Organisation


def organisation_of(tx: ReadTransaction) -> Organisation:
    """Details that no reviewer signed count as not set."""
    stored = signed_bodies(tx, ORGANISATION)
    return Organisation(**stored[max(stored)]) if stored else Organisation()


def set_organisation(engine: Engine, reviewer: str, details: Mapping[str, object]) -> Organisation:
    """Changes only the details given. An empty one is cleared."""
    for unknown in details.keys() - DETAILS.keys():
        raise InvalidInputError(f"An organisation has no {unknown!r}, only {listed(list(DETAILS))}.")
    changes = {detail: _checked(text, detail) for detail, text in details.items() if text is not None}
    with engine.write() as tx:
        tx.require_role(Action.ORGANISATION_SET)
        old = organisation_of(tx)
        if (new := replace(old, **changes)) != old:
            number = max(signed_bodies(tx, ORGANISATION), default=0)
            save_signed_record(tx, Action.ORGANISATION_SET, ORGANISATION, asdict(new), reviewer, number)
    return new


def _checked(text: object, detail: str) -> str:
    name = f"The organisation's {DETAILS[detail][0].lower()}"
    return optional_text(text, name) and checked_text(text, name, MAX_DETAIL_BYTES).strip()
