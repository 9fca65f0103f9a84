"""The words near a number, which decide what a checksum cannot."""

_REACH = 48


def words_before(text: str, position: int) -> str:
    # Stopping at a bracket keeps a marker such as [phone] from being taken for context on a second scan.
    return text[max(0, position - _REACH) : position].rpartition("]")[2].lower()


def words_after(text: str, position: int) -> str:
    return text[position : position + _REACH].partition("[")[0].lower()
