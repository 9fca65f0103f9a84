import random
import unicodedata

import pytest

from ebbing.model.equivalence import gist, normal_spelling
from support.minimal_pairs import minimal_pairs


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Refunds are free", " refunds  are free.\n"),
        ("Bảo is on call", unicodedata.normalize("NFD", "Bảo is on call")),
        ("退款免费。", "退款免费"),
        ("Pay\n1. Check the total", "Pay\r\n1. check the total."),
    ],
)
def test_spacing_a_first_capital_and_a_full_stop_make_no_other_wording(one, other):
    assert normal_spelling(one) == normal_spelling(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The refund window is 30 days.", "Refund period: 30 days"),
        ("The refund window lasts thirty days", "30 days is the window for refunds"),
        ("Refunds require a receipt", "A receipt is required for refunds"),
        ("Customers need a receipt for refunds", "For refunds, customers need a receipt"),
        ("Storm claims need a weather report", "A storm claim requires a weather report."),
        ("The fee is $30", "The fee is 30 dollars"),
        ("The rate is 5%", "The rate is five percent"),
        ("Refunds don’t expire", "Refunds do not expire"),
        ("Cover begins on Monday", "Cover starts on Monday"),
        ("Ana works at Kestrel", "Ana is employed at Kestrel"),
    ],
)
def test_a_rephrasing_has_the_same_gist_in_another_wording(one, other):
    assert (gist(one) == gist(other), normal_spelling(one) == normal_spelling(other)) == (True, False)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Polish is hard", "polish is hard"),
        ("Mb is the unit", "mb is the unit"),
        ("Path = /tmp", "path = /tmp"),
        ("Run git add .", "Run git add"),
        ("Run go test ./...", "Run go test ./.."),
        ('The separator is " "', 'The separator is "  "'),
        ('The label is "three days"', 'The label is "3 days"'),
        ("if x:\n  a\n  b", "if x:\n  a\nb"),
        ("Refunds are free", "Refunds are free?"),
        ("No, refunds are free", "No refunds are free"),
        ("Ana is a manager", "Ana is the manager"),
        ("Few refunds fail", "A few refunds fail"),
        ("The client pays the broker", "The broker pays the client"),
    ],
)
def test_a_small_difference_may_matter(one, other):
    assert gist(one) != gist(other)


def test_no_minimal_pair_says_the_same():
    assert [pair for pair in minimal_pairs(14, 20) if gist(pair[0]) == gist(pair[1])] == []


def test_no_edit_inside_a_statement_goes_unnoticed():
    chance, letters = random.Random(14), "aAsS1éảßıİяЯ猫ม่ि+-<=!?#/_.,'✅❌²½\u200d"
    for text, _ in minimal_pairs(15, 20):
        at = chance.randrange(1, len(text) - 1)
        edited = text[:at] + chance.choice(letters) + text[at + chance.randrange(2) :]
        assert edited == text or gist(edited) != gist(text)
