import pytest

from ebbing.model.person import Person
from ebbing.privacy.access.third_parties import ThirdParties


@pytest.fixture(scope="module")
def others():
    return ThirdParties(Person(["John Smith", "john@leeds.example", "0113 496 0123", "CUS-00417"]), ["Ben Okafor"])


def found(others, text):
    return sorted({*(text[start:end] for start, end in others.spans_in(text)), *others.relations_in(text)})


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("Tom keeps his key under the mat", "Tom"),
        ("tom keeps his key under the mat", "tom"),
        ("TOM is on holiday", "TOM"),
        ("Xiomara keeps the gate code on the fridge", "Xiomara"),
        ("Zbyszek has cancer", "Zbyszek"),
        ("Oyelaran is away until her operation", "Oyelaran"),
        ("Leave it at Thandiwe's", "Thandiwe"),
        ("John Smith shares a flat with Xiomara", "Xiomara"),
        ("John Smith and Nkechi Oyelaran are in arrears", "Nkechi Oyelaran"),
        ("John Smith sees Dr Okonkwo", "Okonkwo"),
        ("Okafor was rude to John Smith", "Okafor"),
        ("John Smith gave the key to Thandiwe", "Thandiwe"),
        ("Bill keeps a spare", "Bill"),
        ("Sam from number 9 has the spare", "Sam"),
        ("Thandiwe stores her key there", "Thandiwe"),
        ("Will needs a ramp", "Will"),
        ("Was Xiomara arrested on Friday?", "Xiomara"),
        ("Waleed was arrested on Friday", "Waleed"),
        ("John Smith paid Mark back", "Mark"),
        ("John Smith asked May", "May"),
        ("Mary Smith is next", "Mary Smith"),
        ("Mrs Smith opened the door", "Smith"),
        ("John Baker is in the same street", "John Baker"),
        ("John Smith's daughter has asthma", "daughter"),
        ("His partner is unwell", "partner"),
        ("Copy to j.smith@bristol.example", "j.smith@bristol.example"),
        ("Or ring +44 20 7946 0958", "+44 20 7946 0958"),
        ("CUS-00418 is in the same building", "CUS-00418"),
        ("Дмитрий хранит ключ под ковриком", "Дмитрий"),
        ("Den Schlüssel hat Jürgen", "Jürgen"),
        ("鍵は田中さんが持っています", "田中さん"),
    ],
)
def test_someone_else_is_found(others, text, other):
    assert found(others, text) == [other]


@pytest.mark.parametrize(
    "text",
    [
        "John Smith of Leeds wants morning deliveries",
        "Smith, John (john@leeds.example, +44 113 496 0123, CUS-00417) has asthma",
        "John prefers email. Mr Smith was told on Monday 3 May",
        "John Smith lives at 12 Victoria Road, Leeds LS1 4AP",
        "John Smith moved to Lisbon, and holidays in Florence",
        "John Smith works at Harbour Insurance and speaks French",
        "John Smith is HIV positive and allergic to penicillin",
        "Delivery takes three days. Order ORD-88213 has shipped",
        "Will call John Smith about the bill in April",
        "Called John Smith. Prefers Python to Java",
        "Uses Kubernetes. Payment failed twice. Boiler needs a service",
        "John Smith was seen at St Mary's Hospital",
        "User is in chemotherapy",
        "Was arrested on Friday",
        "John Smith rang. Has lived alone since his divorce. Got fired, and is depressed",
        "Allegedly stole from his employer. Later admitted it",
        "John Smith hat die Rechnung bezahlt",
        "John Smith's boiler is a Vaillant",
    ],
)
def test_their_own_details_places_and_things_are_nobody_else(others, text):
    assert found(others, text) == []


@pytest.mark.parametrize(
    ("label", "is_anothers"),
    [
        ("tom_divorce.pdf", True),
        ("user/okafor", True),
        ("notesForPriya", True),
        ("john-smith.pdf", False),
        ("CL-1", False),
    ],
)
def test_labels_are_read_in_any_case(others, label, is_anothers):
    assert others.is_in_label(label) is is_anothers


def test_a_long_list_of_other_people_is_masked_whole(others):
    text = " ".join(f"u{number}@example.com" for number in range(60))
    assert text in found(others, text)
