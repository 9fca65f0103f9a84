import pytest

from ebbing.model.names import from_key, key_size, keys_in, masked, name_of

MENTIONS = [
    ("Ana", "ANA called"),
    ("Zoë Müller", "for zoe muller's claim"),
    ("Ана Руис", "письмо: АНА РУИС."),
    ("王小明", "请联系王小明先生"),
    ("ana@example.com", "Write to <Ana@Example.com>."),
    ("+44 20 7946 0958", "ring 020 7946 0958 today"),
    ("+44 20 7946 0958", "ring (020) 7946-0958"),
    ("+44 20 7946 0958", "tel:00442079460958"),
    ("+44 20 7946 0958", "on +44 (0)20 7946 0958 12 times"),
    ("+44 20 7946 0958", "رقم ٠٢٠٧٩٤٦٠٩٥٨"),
    ("020 7946 0958", "ring +442079460958"),
    ("(415) 555-0132", "ring +1 415.555.0132"),
    ("+1 415 555 0132", "ring 1-415-555-0132"),
    ("+7 495 123-45-67", "8 (495) 123 45 67"),
    ("CUS-00417", "customer cus00417"),
    ("CUS00417", "customer CUS 00417"),
    ("CUS-00417", "客户CUS-00417的订单"),
]


@pytest.mark.parametrize(("name", "text"), MENTIONS)
def test_a_name_is_found_and_masked_however_it_is_written(name, text):
    assert name_of(name).is_in(text)
    hidden = masked(text, [name_of(name)])
    assert not name_of(name).is_in(hidden)
    assert "[redacted]" in hidden
    assert hidden != "[redacted]" or text.startswith("8 (")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Ana", "a banana for Anabel"),
        ("ana@example.com", "mary.ana@example.com and ana@example.com.au"),
        ("+44 20 7946 0958", "+33 20 7946 0958"),
        ("+44 20 7946 0958", "invoice 99207946095812"),
        ("CUS-00417", "CUS-004170 and XCUS-00417"),
        ("CUS-417", "CUS-4-17"),
        ("12345678", "1234.5678"),
        ("2026-03-02", "20260302"),
    ],
)
def test_what_only_looks_like_it_is_left(name, text):
    assert not name_of(name).is_in(text)


@pytest.mark.parametrize(("name", "text"), [pair for pair in MENTIONS if "CUS" not in pair[0]])
def test_a_key_finds_the_name_again_without_knowing_it(name, text):
    key = name_of(name).key
    assert key in set(keys_in(text, [key_size(key)]))
    assert name_of(from_key(key)).key == key


def test_masking_keeps_the_rest_word_for_word():
    names = [name_of("Ana Ruiz"), name_of("Ana"), name_of("+44 20 7946 0958")]
    text = "Ána  Ruiz (020 7946 0958) and Ben ate a banana; ana paid. ﬁne"
    assert masked(text, names) == "[redacted] ([redacted]) and Ben ate a banana; [redacted] paid. ﬁne"


def test_a_spared_name_keeps_its_parts():
    assert masked("Ana Ruiz met Ana", [name_of("Ana")], "X", [name_of("Ana Ruiz")]) == "Ana Ruiz met X"
