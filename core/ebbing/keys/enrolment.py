"""Other reviewers: they make a key pair, and the owner enrols or withdraws its public half."""

from collections.abc import Iterable
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ebbing.engine.engine import Engine
from ebbing.engine.ledger_sync import catch_up
from ebbing.keys.export import (
    agent_secrets,
    check_destination,
    check_public_key_destination,
    save_key_file,
    with_ledger,
)
from ebbing.model.checks import checked_list, checked_name
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.output_files import write_output
from ebbing.review.store_decisions import rotate_write_key
from ebbing.signing.key_encryption import is_weak
from ebbing.signing.key_file import Contents, Header, KeyFileKind, encrypt_for_reviewer
from ebbing.signing.keys import holds_owner_key, make_review_key, own_review_key, public_pem, review_key_id
from ebbing.signing.roles import GRANTABLE, Role, in_order
from ebbing.signing.vault import writable_vault

_IS_OWNER = "That is the owner's key, which has every role and cannot be enrolled or withdrawn."


def request_enrolment(engine: Engine, path: Path) -> str:
    """Save this account's public key for the owner, making the pair if there is none. Returns the key's id."""
    check_public_key_destination(path)
    key = own_review_key(engine.vault)
    if key is None:
        engine.vault = writable_vault(engine.vault, engine.store_id)
        key = make_review_key(engine.vault)
    if holds_owner_key(engine.vault):
        raise InvalidInputError("This account owns the store, so it has every role. Ask from the new reviewer's.")
    write_output(path, public_pem(key.public_key()))
    return review_key_id(key.public_key())


def enrol(engine: Engine, reviewer: str, key: Ed25519PublicKey, name: str, roles: Iterable[str], path: Path) -> str:
    """Enrolling a key again replaces its roles. Only its holder can open the admission file saved at `path`."""
    name, granted = checked_name(name, "The new reviewer's name"), _checked_roles(roles)
    if is_weak(key):
        raise InvalidInputError("Anyone could sign for that public key. Ask for one made by `ebbing key request`.")
    header = Header(KeyFileKind.ADMISSION, engine.store_id, review_key_id(key), engine.now())
    check_destination(path, header)
    with engine.write() as tx:
        tx.require_role(Action.ENROLLED)
        if header.holder in tx.keys.reviewers:
            raise InvalidInputError(_IS_OWNER)
        secrets = agent_secrets(engine, tx)
        if Role.COMPLIANCE in granted:
            catch_up(engine.ledger, tx)
        contents = with_ledger(engine, secrets) if Role.COMPLIANCE in granted else Contents(secrets)
        # The name goes in the note, which can be erased.
        detail = {"key": key.public_bytes_raw().hex(), "roles": granted}
        tx.decide(Action.ENROLLED, reviewer, reason=name, detail=detail)
        # Before the commit, so that a file that cannot be saved enrols nobody.
        save_key_file(path, header, encrypt_for_reviewer(header, contents, key))
    return header.holder


def withdraw(engine: Engine, reviewer: str, key_id: str, *, rotate: bool = False) -> None:
    """What the key signed so far stands. Its holder keeps the write key until that is rotated."""
    key_id = checked_name(key_id, "The key's id").strip().lower()
    with engine.write() as tx:
        tx.require_role(Action.WITHDRAWN)
        if key_id in tx.keys.reviewers:
            raise InvalidInputError(_IS_OWNER)
        if not tx.chain.roles_of(key_id):
            state = "was already withdrawn" if key_id in tx.chain.enrolments else "is not enrolled"
            raise InvalidInputError(f"The key {key_id[:40]!r} {state}. `ebbing key show` lists the reviewers.")
        tx.decide(Action.WITHDRAWN, reviewer, detail={"key_id": key_id})
        if rotate:
            rotate_write_key(engine, reviewer)


def _checked_roles(roles: Iterable[str]) -> tuple[Role, ...]:
    names = checked_list(roles, "The roles")
    if not names or any(name not in GRANTABLE for name in names):
        raise InvalidInputError(f"Choose one or more of the roles {', '.join(GRANTABLE)}.")
    return in_order([role for role in GRANTABLE if role in names])
