"""Scenario files for the forgetting tests."""

PRICES = """
[[scenario]]
name = "An old price is withheld"

[scenario.given.price]
text = "The gold plan costs 40 euros a month"
importance = 0.8
pins = { price_list = "7" }

[scenario.given.small_talk]
text = "The caller mentioned rain in Łódź"
importance = 0.1

[[scenario.then]]
after_days = 10
must_return = ["price"]
must_not_return = ["small_talk"]

[[scenario.then]]
sources = { price_list = "8" }
query = "What does the gold plan cost?"
must_not_return = ["price"]
"""


def scenario_file(folder, text=PRICES, *changes):
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    file = folder / "scenarios.toml"
    file.write_text(text, encoding="utf-8")
    return file
