"""A PostgreSQL URL, split into what may be shown and its secrets. Messages never repeat the URL as it was given."""

import logging
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from ebbing.model.errors import EbbingError, InvalidInputError, KeysUnavailableError, StoreFileError
from ebbing.signing.vault import KeyringVault

if TYPE_CHECKING:
    from psycopg import Connection

# SQLAlchemy's URLs name a driver too.
_SCHEME = re.compile(r"\s*postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_HOST = r"(?:\[[0-9A-Fa-f:.]+\]|[\w.%-]*)(?::\d{1,5})?"
# The password runs to the last @ that a host follows, since people paste it without escaping @, / or ?.
_REST = re.compile(
    rf"(?:(?P<user>[^:/?]*)(?::(?P<password>.*))?@)?(?P<hosts>{_HOST}(?:,{_HOST})*)"
    r"(?P<database>/[^?@]*)?(?:\?(?P<query>[^@]*))?"
)
URL_HELP = (
    "That is not a PostgreSQL URL of the form postgresql://user:password@host:5432/database. "
    "After the host, write @ as %40."
)
_SECRETS = ("password", "sslpassword")
_MAX_CHARACTERS = 4_000
_CONNECT_SECONDS = 10
_log = logging.getLogger("ebbing")


def is_postgres_url(location: object) -> bool:
    return isinstance(location, str) and bool(_SCHEME.match(location))


@dataclass
class ServerAddress:
    shown: str
    _secrets: dict[str, str] = field(repr=False)
    _saved: bool = False

    @classmethod
    def of(cls, url: str) -> "ServerAddress":
        if len(url) > _MAX_CHARACTERS:
            raise InvalidInputError(f"The PostgreSQL URL is longer than the limit of {_MAX_CHARACTERS:,} characters.")
        parts = _REST.fullmatch(_SCHEME.sub("", url, count=1).strip()) if is_postgres_url(url) else None
        # With an unescaped @ in a parameter, part of a password could pass for the host.
        if not parts or re.search(r"\?(.*&)?\w+=", parts["password"] or ""):
            raise InvalidInputError(URL_HELP)
        secrets = {"password": unquote(parts["password"])} if parts["password"] else {}
        kept = []
        for parameter in filter(None, (parts["query"] or "").split("&")):
            name, _, value = map(unquote, parameter.partition("="))
            if name.lower() in _SECRETS:
                secrets[name.lower()] = value
            else:
                kept.append(parameter)
        user = f"{parts['user'].replace('@', '%40')}@" if parts["user"] else ""
        query = f"?{'&'.join(kept)}" if kept else ""
        return cls(f"postgresql://{user}{parts['hosts']}{parts['database'] or ''}{query}", secrets)

    @contextmanager
    def connected(self, *, to_change: bool = False) -> Iterator["Connection[Any]"]:
        """One transaction, which is rolled back unless it is committed."""
        try:
            import psycopg
            from psycopg.conninfo import conninfo_to_dict
        except ImportError:
            raise EbbingError("PostgreSQL needs Ebbing's postgres extra. Install ebbing[postgres].") from None
        secrets, vault = dict(self._secrets), KeyringVault("postgres")
        with suppress(KeysUnavailableError):  # the server may not want a password, and says so if it does
            if "password" not in secrets and (remembered := vault.get(self.shown)):
                secrets["password"] = remembered
        try:
            settings: dict[str, Any] = {"connect_timeout": _CONNECT_SECONDS, "application_name": "ebbing"}
            settings |= {**conninfo_to_dict(self.shown), **secrets, "client_encoding": "UTF8"}
            # Poolers such as Supabase's do not keep prepared statements.
            with closing(psycopg.connect(**settings, prepare_threshold=None)) as connection:
                self._remember_password(vault)
                connection.read_only = not to_change
                if not to_change:
                    connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
                yield connection
        except psycopg.Error as error:
            # Its first line only: the details can quote a row.
            cause = (str(error).strip().splitlines() or [type(error).__name__])[0].removeprefix("connection failed: ")
            raise StoreFileError(f"{self.shown} cannot be used: {cause.rstrip('.')}.") from None

    def _remember_password(self, vault: KeyringVault) -> None:
        """Only one that worked, and only in a keyring."""
        if "password" in self._secrets and not self._saved:
            self._saved = True
            try:
                vault.put(self.shown, self._secrets["password"])
            except KeysUnavailableError:
                _log.warning("No keyring took the PostgreSQL password, so it is not kept. Give it again next time.")
