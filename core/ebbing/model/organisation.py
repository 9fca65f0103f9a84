"""The organisation that is responsible for a store's personal data: the GDPR's controller."""

from dataclasses import dataclass

MAX_DETAIL_BYTES = 10_000

# What the officer is asked for, and an example of each.
DETAILS = {
    "name": ("Name", "Harbour Insurance Ltd"),
    "contact": ("Contact", "A postal or e-mail address for privacy matters"),
    "officer": ("Data protection officer", "How to reach them, if you have one"),
    "purposes": ("Purposes", "To answer your questions and handle your claims"),
    "legal_basis": ("Legal basis", "Our contract with you (GDPR Article 6(1)(b))"),
    "recipients": ("Other recipients", "Such as your hosting and AI model providers, and their countries"),
    "authority": ("Supervisory authority", "The one that people can complain to"),
}
_REQUIRED = ("name", "contact", "purposes", "legal_basis")


@dataclass(frozen=True)
class Organisation:
    """Access reports and reply letters show these details as they are written. Those not set are empty."""

    name: str = ""
    contact: str = ""
    officer: str = ""
    purposes: str = ""
    legal_basis: str = ""
    recipients: str = ""
    authority: str = ""

    @property
    def missing(self) -> list[str]:
        """What an access report needs, and is not set."""
        return [DETAILS[detail][0].lower() for detail in _REQUIRED if not getattr(self, detail)]
