import subprocess
import sys

import pytest

from ebbing.policy.screening import Category, Finding, find_sensitive, masked
from ebbing.policy.screening.normalisation import fold

BY_RULE = set(Category) - {Category.NAME}
CARD = "4111 1111 1111 1111"
TOKEN = "gh" + "p_" + "a1B2" * 9


def hidden(text):
    return masked(text, find_sensitive(text, BY_RULE))


def test_findings_are_sorted_and_only_of_the_categories_asked_for():
    text = f"kim@example.org paid with {CARD}."
    assert find_sensitive(text, BY_RULE) == [Finding(Category.EMAIL, 0, 15), Finding(Category.CARD, 26, 45)]
    assert find_sensitive(text, [Category.CARD]) == [Finding(Category.CARD, 26, 45)]
    assert find_sensitive(text, []) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        (f"Use {TOKEN}.", "Use [secret]."),
        (f"password={TOKEN}", "password=[secret]"),
        ("password is " + "x7" * 200 + " now", "password is [secret] now"),
        (f"The password is {CARD}", "The password is [secret]"),
        ("https://kim:" + "s3cret@example.com/a", "https://kim:[secret]@example.com/a"),
        (f"{CARD} 5555 5555 5555 4444", "[card] [card]"),
        (f"{CARD}\n020 7946 0958\n020 7946 0959", "[card]\n[phone]\n[phone]"),
        ("Ring +44 20\n7946 0958.", "Ring [phone]."),
        ("PESEL 44051401359 0044 20 7946 0958", "PESEL [national_id] [phone]"),
        ("To BE68 5390 0754 7034 from 2026", "To [iban] from 2026"),
        ("kim@example.org,lee@example.org", "[email],[email]"),
        ("\u200bﬁne ﬁ, Zoe\u0308: ４１１１\u200b1111 1111 1111 ﬁn", "\u200bﬁne ﬁ, Zoe\u0308: [card] ﬁn"),
        ("İİİ password: hunter2 İ", "İİİ password: [secret] İ"),
        ("\ud800 4111\x001111 1111 1111", "\ud800 [card]"),
        ("(415) 555-0132 4155550133", "[phone] 4155550133"),
    ],
    ids=range(16),
)
def test_masking_hides_exactly_the_finding_and_is_final(text, expected):
    assert hidden(text) == expected
    assert hidden(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Mein Passwort ist abgelaufen.",
        "Das Passwort ist erforderlich.",
        "Das Passwort ist gesperrt.",
        "Mon mot de passe est expiré.",
        "Le mot de passe est obligatoire.",
        "La contraseña es incorrecta.",
        "A senha é obrigatória.",
        '{"has_password": "yes", "requires_api_key": "no", "reset_password": "pending"}',
    ],
)
def test_what_is_said_about_a_password_is_no_password(text):
    assert hidden(text) == text


@pytest.mark.parametrize("word", ["sonnenblume", "Waldhonig", "mariposa", "gesperrt7"])
def test_a_plain_word_is_still_a_password_in_other_languages(word):
    assert hidden(f"Das Passwort ist {word}.") == "Das Passwort ist [secret]."


def test_masking_takes_findings_in_any_order_and_joins_overlaps():
    findings = [Finding(Category.PHONE, 8, 9), Finding(Category.PHONE, 1, 4), Finding(Category.CARD, 3, 6)]
    assert masked("0123456789", iter(findings)) == "0[card]67[phone]9"


def test_folding_keeps_offsets_through_lower_case():
    plain = fold("".join(map(chr, range(0x20000))))
    assert len(plain.lower()) == len(plain)


@pytest.mark.parametrize(
    "shape", ["a", "1", "12 ", "a.", "a@a.", " ", "\u200b", "://a:", "eyJaaaaaaaaa-", "token ", "-----BEGIN "]
)
def test_the_end_of_a_long_hostile_text_is_reached(shape):
    filler = shape * (300_000 // len(shape.encode()))
    assert hidden(f"{filler} and then {CARD}") == f"{filler} and then [card]"


def test_ordinary_text_loads_no_heavy_library():
    program = (
        "import sys; from ebbing.policy.screening import *;"
        "find_sensitive('CR-4410 was paid on 2026-03-02.', set(Category) - {Category.NAME});"
        "print(sorted({'phonenumbers', 'stdnum', 'spacy', 'presidio_analyzer'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
