"""Making a recovery file for oneself, or a credential for an agent."""

from contextlib import suppress
from pathlib import Path

from ebbing.compliance.keys.files import save_key_file
from ebbing.compliance.keys.overview import note_recovery
from ebbing.engine.engine import Engine
from ebbing.engine.following import catch_up
from ebbing.engine.transaction import Reading
from ebbing.model.errors import KeysUnavailableError
from ebbing.model.terms import Action
from ebbing.review.custody import verified_view
from ebbing.storage import events
from ebbing.trust.account import account_secrets
from ebbing.trust.key_file import ACCOUNT, ACCOUNT_PUBLIC, PINNED, REVIEW_KEY, Contents, Header, Kind, locked
from ebbing.trust.keys import review_key_id, write_key_name
from ebbing.trust.ledger import LEDGER_KEY
from ebbing.trust.roles import Role


def export_recovery(engine: Engine, path: Path, passphrase: str) -> None:
    """All that this account holds. Write keys made later are sealed for its review key, so the file stays good."""
    with verified_view(engine) as reading:
        if Role.OWNER in reading.require_reviewer() or engine.ledger.has_key:
            catch_up(engine.ledger, reading)  # which also makes the ledger's key
        review_key = engine.keys().review_key()
        secrets = {
            **agent_secrets(engine, reading),
            # A supplied recovery file that is saved anew keeps the account key that it came with.
            **(account_secrets() or {n: s for n in (ACCOUNT, ACCOUNT_PUBLIC) if (s := engine.vault.get(n))}),
            REVIEW_KEY: review_key.private_bytes_raw().hex(),
        }
    header = Header(Kind.RECOVERY, engine.store_id, review_key_id(review_key.public_key()), engine.now())
    contents = with_ledger(engine, secrets)
    save_key_file(path, header, locked(header, contents, passphrase))
    note_recovery(engine.vault, header, contents)


def issue_credential(engine: Engine, path: Path, passphrase: str) -> None:
    """Enough to write and verify, and never to decide. It lasts until the write key is rotated."""
    with verified_view(engine) as reading:
        reading.require_role(Action.ENROLLED)
        contents = Contents(agent_secrets(engine, reading))
    header = Header(Kind.CREDENTIAL, engine.store_id, "", engine.now())
    save_key_file(path, header, locked(header, contents, passphrase))


def agent_secrets(engine: Engine, reading: Reading) -> dict[str, str]:
    keys, chain = engine.keys(), reading.chain
    secrets = {PINNED: " ".join(key.public_bytes_raw().hex() for key in keys.reviewers.values())}
    secrets.update({write_key_name(key_id): keys.write_key(key_id).hex() for key_id in chain.write_keys})
    if chain.forged or chain.gaps:
        # A lost decision may have listed a key that still verifies events.
        for key_id in {event.key for event in events.every(reading.connection)}:
            with suppress(KeysUnavailableError):
                secrets[write_key_name(key_id)] = keys.write_key(key_id).hex()
    return secrets


def with_ledger(engine: Engine, secrets: dict[str, str]) -> Contents:
    ledger = engine.ledger
    lines = ledger.to_text()
    ledger.parse(lines)  # a file that could not be imported must not pass for a good one
    key = engine.vault.get(LEDGER_KEY)
    return Contents({**secrets, LEDGER_KEY: key.strip()}, lines) if key else Contents(secrets)
