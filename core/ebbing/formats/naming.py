"""What Ebbing calls a row of another product's store. Any process works out the same names."""

from ebbing.formats.foreign import ForeignMemory, Source
from ebbing.trust.encoding import digest

DEFAULT_SCOPE = "default"  # of every row that is only looked at, and of an import that names no other


def shown_id(source: Source, row: ForeignMemory) -> int:
    """Rows that agree in place and text share it. The second is shown with this id plus one, and so on."""
    named = (part.encode(errors="surrogatepass") for part in (source.name, row.locator, row.text))
    return int.from_bytes(digest("visit/1", *named)[:8]) >> 2 or 1


def fingerprint(source: Source, row: ForeignMemory, scope: str) -> bytes:
    """By which a repeated import knows the row."""
    # JSON can spell half a surrogate pair, which UTF-8 cannot.
    parts = (part.encode(errors="backslashreplace").decode() for part in (scope, source.name, row.locator, row.text))
    return digest("import/1", *parts)[:16]
