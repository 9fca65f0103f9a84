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
def test_a_rewording_resembles(one, other):
    assert Claim.of(one).resembles(Claim.of(other))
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
        ("Build 41 ✅", "Build 41 ❌", False),
        ("loadOrder takes 5 seconds", "loadOrders takes 6 seconds", False),
        ("Bảo is not on call", "Báo is on call", False),
        ("Refunds do NOT need a receipt", "Refunds need a receipt", True),
        ("Claim 4410 is urgent", "Claim 4411 is urgent", False),
    ],
)
def test_a_different_claim_never_resembles(one, other, contradicts):
    first, second = Claim.of(one), Claim.of(other)
    assert (first.resembles(second), second.resembles(first)) == (False, False)
    assert (first.contradicts(second), second.contradicts(first)) == (contradicts, contradicts)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Ana works at Kestrel", "Ana is employed at Kestrel"),
        ("Invoices are due in 30 days", "Invoices are due within thirty days"),
        ("Refunds take 14 days", "A refund takes fourteen days"),
    ],
)
def test_synonyms_and_spelled_out_numbers_resemble(first, second):
    assert Claim.of(first).resembles(Claim.of(second))


@pytest.mark.parametrize(
    "form",
    [
        "Invoice {n} is for {m} euros",
        "Invoice {n}: {m} euros",
        "Invoice {n}, {m} EUR",
        "Invoice #{n} ${m}",
        "Invoice {n} is for {m} €",
        "Invoice no. {n} is for €{m}.50",
        "Invoice 2026-{n} is for {m},000 euros",
        "Invoice INV-{n} is for {m} 000 euros",
        "Invoice {n} is {m}",
        "{m} euros are owed on invoice {n}",
        "The invoice number is {n} and the total is {m} euros",
        "The total of order A{n} is {m} dollars",
        "Order {n}b takes {m} days",
        "Ticket {n} gets {m}% off",
        "Room {n} has {m} seats",
        "Room {n} day rate is {m} pounds",
        "Build 1.{n}.0 takes {m} minutes",
        "In 20{n} the fee is {m} euros",
        "The {n}-day pass costs {m} euros",
        "The fee is {m} euros for {n} days",
        "Orders over {n} euros get {m} percent off",
        "The {n} GB plan sells at {m} euros",
        "The {n}-day pass: {m} euros",
        "{n} kg bag, {m} euros",
        "{m} euros buys the {n} GB plan",
        "The fee is {m} euros on the {n} GB plan",
        "Invoice {n} is for EUR {m}",
        "Invoice {n} EUR {m}",
        "Invoice {n} is for CHF {m} 000",
        "Invoice {n} is for SEK{m}",
        "Invoice {n} is for {m} CHF",
        "Invoice {n} is for ¥{m}",
        "Invoice {n} is for {m} yen",
        "The timeout of job {n} is {m}s",
        "Job {n}s takes {m}min",
        "The budget of team {n} is ${m}k",
        "The limit in room {n} was {m}",
        "The limit in room {n} will be {m}",
        "Order {n} had {m} items",
    ],
)
def test_a_number_that_names_a_thing_is_told_from_a_value(form):
    claim = Claim.of(form.format(n=17, m=10))
    others = [Claim.of(form.format(n=n, m=m)) for n, m in ((17, 12), (18, 12), (18, 10), (17, 10))]
    assert [claim.contradicts(other) for other in others] == [True, False, False, False]
    assert [claim.resembles(other) for other in others] == [False, False, False, True]


@pytest.mark.parametrize(("one", "other"), [("IN-5", "ON-5"), ("7-A", "7-S"), ("A", "S"), ("3abed", "3abing")])
def test_the_letters_of_a_name_are_not_taken_for_grammar(one, other):
    claim = Claim.of(f"Order {one} costs 10 euros")
    assert not claim.resembles(Claim.of(f"Order {other} costs 10 euros"))
    assert not claim.contradicts(Claim.of(f"Order {other} costs 12 euros"))
    assert claim.contradicts(Claim.of(f"Order {one} costs 12 euros"))


@pytest.mark.parametrize(
    ("one", "other", "contradicts"),
    [
        ("The limit is 5", "The limit is 6", True),
        ("The limit is five", "The limit is 6", True),
        ("The limit is five", "The limit is 5", False),
        ("The limit is not 5", "The limit is 6", False),
        ("The limit was 5", "The limit is 6", False),
        ("The fee is EUR 15", "The fee is 15 euros", False),
        ("The fee is EUR 15", "The fee is €20", True),
        ("The fee is EUR 15", "The fee is CHF 15", True),
        ("The timeout is 15s", "The timeout is 15 seconds", False),
        ("The timeout is 15s", "The timeout is 15 s", False),
        ("The timeout is 15s", "The timeout is 15ms", True),
        ("The 1980s were loud", "The 1990s were loud", False),
        ("Seat 15h is taken", "Seat 20h is taken", False),
        ("The limit is not 5", "The limit is 5", True),
        ("The fee is €1,000.00", "The fee is 1000 euros", False),
        ("Refund period: 30 days", "The refund window is 14 days", True),
        ("We have a 30-day refund window", "We have a 14-day refund window", True),
        ("The fee is 10 euros, due in 30 days", "The fee is 10 euros, due in 14 days", True),
        ("Refunds are allowed for 30 days", "Refunds are allowed for 14 days", True),
    ],
)
def test_values_are_compared_as_values(one, other, contradicts):
    assert Claim.of(one).contradicts(Claim.of(other)) is Claim.of(other).contradicts(Claim.of(one)) is contradicts


def test_the_quick_test_passes_every_rewording_and_few_others():
    claim = Claim.of("Clients' dying policies require a possibility of 3 refunds at $5")
    same = "Customers' die policy needs possibilities of three refunds at 5 dollars"
    assert claim.may_be_stated_in(same)
    assert not claim.may_be_stated_in("Customers need a receipt")
