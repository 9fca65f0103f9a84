import pytest

from ebbing.model.claims import Claim


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The refund window is 30 days.", "Refund period: 30 days"),
        ("The refund window is 30 days", "30 days is the window for refunds"),
        ("Refunds require a receipt", "A receipt is required for refunds"),
        ("Customers need a receipt for refunds", "For refunds, clients need a receipt"),
        ("Delivery takes three days", "Delivery takes 3 days"),
        ("The fee is $30", "The fee is 30 dollars"),
        ("Refunds don't expire", "Refunds do not expire"),
    ],
)
def test_a_rewording_restates(one, other):
    assert Claim.of(one).restates(Claim.of(other))
    assert not Claim.of(one).contradicts(Claim.of(other))


@pytest.mark.parametrize(
    ("one", "other", "contradicts"),
    [
        ("The refund window is 30 days", "The refund window is 14 days", True),
        ("The fee is $30", "The fee is €30", True),
        ("Refunds need a receipt", "Refunds do not need a receipt", True),
        ("The client pays the broker", "The broker pays the client", False),
        ("All managers are staff", "All staff are managers", False),
        ("Cats are pets", "Pets are cats", False),
        ("Refunds need a receipt, not an invoice", "Refunds need an invoice, not a receipt", False),
        ("Acme owes Beta", "Beta owes Acme", False),
        ("Ana prefers tea over coffee", "Ana prefers coffee over tea", False),
        ("Approve orders > 500", "Approve orders < 500", False),
        ("Store it at -5 degrees", "Store it at 5 degrees", False),
        ("Delivery takes 1.5 days", "Delivery takes 1-5 days", False),
        ("The service uses C++", "The service uses C#", False),
        ("Refunds are not always approved", "Refunds are never approved", False),
        ("Claim 4410 is urgent", "Claim 4411 is urgent", False),
    ],
)
def test_a_different_claim_never_restates(one, other, contradicts):
    first, second = Claim.of(one), Claim.of(other)
    assert (first.restates(second), second.restates(first)) == (False, False)
    assert (first.contradicts(second), second.contradicts(first)) == (contradicts, contradicts)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Ana works at Kestrel", "Ana is employed at Kestrel"),
        ("Invoices are due in 30 days", "Invoices are due within thirty days"),
        ("Refunds take 14 days", "A refund takes fourteen days"),
    ],
)
def test_synonyms_and_spelled_out_numbers_restate(first, second):
    assert Claim.of(first).restates(Claim.of(second))
