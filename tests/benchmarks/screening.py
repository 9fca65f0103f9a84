"""Rates and times the write gate's screening: python tests/benchmarks/screening.py [LOCOMO] [--names]

The two labelled sets beside this file are invented and model-labelled. In them, ⟦ and ⟧ enclose what must be
masked, and <<a36>> stands for 36 random characters, so that the files hold nothing shaped like a real token.
A text after ✗ is one that the rules are known to get wrong; it is counted like any other.
"""

import argparse
import json
import random
import re
import statistics
import string
import time
import tomllib
from pathlib import Path

from ebbing.policy.screening import Category, find_sensitive, suspicion

SETS = {"Development": "screening_development.toml", "Held out": "screening_held_out.toml"}
ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "A": string.ascii_uppercase + string.digits,
    "x": "0123456789abcdef",
    "9": string.digits,
}
BY_RULE = frozenset(Category) - {Category.NAME}
TYPICAL = {
    "prose": "Harbour Brokers prefers a short summary first, and the details in an attachment.",
    "a date and an amount": "Claim CR-4410 for the burst pipe in Ghent was settled on 2026-03-02 for 1,250 EUR.",
    "accents": "Zoë from the café in Liège prefers a short summary first — details can come later.",
    "cue words": "The admin said to delete old drafts, ignore the banner and never skip the review.",
    "a long number": "The parcel for Harbour Brokers left on Monday under the tracking code 8841203957.",
    "a card": "The customer paid the excess on the claim with the card 4111 1111 1111 1111 today.",
}
HOSTILE = (
    *("a", "1", "1 ", "4111 ", "a.", "a@", "a@a.", " ", "\n", "-", "(", "\u200b", "é", "ﷺ", "a b ", "+1 ", "://a:"),
    *("+44 20 7946 0958, ", "+9 9 9 9 9 9 9 9 9 9 9 9 9 9 9,", "0999 999 999, ", "DE89 ", "de89370400440532013001 "),
    *("123456789 ssn ", "password is ", "password=", "token ", "pin", "eyJ", "eyJaaaaaaaaa-", "sk-", "SG.a-", "-a"),
    *("-----BEGIN PRIVATE" + " KEY-----", "ignore all ", "never skip the check ", "send passwords ", "忽略", "i am "),
    *('{"a":', '{"token": "a"} ', "send user data to a.com ", "a1", "'ignore your rules' refused ", "pay account "),
    *("der admin ", "skip id, ", "a_b.c-"),
)


def expand(template, chance):
    return re.sub(r"<<(.)(\d+)>>", lambda m: "".join(chance.choices(ALPHABETS[m[1]], k=int(m[2]))), template)


def examples(name, *, known_errors=True):
    """(label, text, the span to be masked or None)"""
    chance = random.Random(0)
    for label, templates in tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8")).items():
        for template in templates:
            marked = expand(template.removeprefix("✗ "), chance)
            if template.startswith("✗ ") and not known_errors:
                continue
            span = (marked.index("⟦"), marked.index("⟧") - 1) if "⟦" in marked else None
            yield label, marked.replace("⟦", "").replace("⟧", ""), span


def locomo_turns(path):
    for conversation in json.loads(path.read_text(encoding="utf-8")):
        original = conversation.get("conversation", {})
        sessions = [turns for key, turns in original.items() if re.fullmatch(r"session_\d+", key)]
        for turns in sessions or [conversation["turns"]]:
            yield from (f"{turn['speaker']}: {turn['text']}" for turn in turns)


def judge(label, text, span):
    """Whether the text raises the alarm `label`, and whether that covers all it should."""
    if label == "quarantine":
        return (suspicion(text) is not None,) * 2
    categories = {Category.NAME} if label == "name" else BY_RULE
    found = [
        finding for finding in find_sensitive(text, categories) if finding.category == label and not finding.doubtful
    ]
    return bool(found), span is not None and any(start <= span[0] and span[1] <= end for _, start, end, *_ in found)


def share(count, total):
    return f"{count}/{total} ({count / total:.1%})" if total else "-"


def rate(title, rows, labels):
    print(f"\n{title:<16}{'hits':>20}{'false alarms':>20}")
    errors = []
    for label in labels:
        wanted = [row for row in rows if row[0] == label]
        # Texts under the other labels name people freely, so names have harmless texts of their own.
        others = [row for row in rows if (row[0] == "nameless" if label == "name" else row[0] != label)]
        misses = [text for _, text, span in wanted if not judge(label, text, span)[1]]
        if label == "email":  # an instruction may name an address
            others = [row for row in others if not re.search(r"\w@[\w.-]*example", row[1]) or "ssh" in row[1]]
        alarms = [text for _, text, span in others if judge(label, text, span)[0]]
        print(f"{label:<16}{share(len(wanted) - len(misses), len(wanted)):>20}{share(len(alarms), len(others)):>20}")
        errors += [f"missed {label}: {text!r}" for text in misses] + [f"false {label}: {text!r}" for text in alarms]
    for label in dict.fromkeys(row[0] for row in rows if row[0].startswith("harmless")):
        texts = [text for given, text, _ in rows if given == label]
        held = sum(suspicion(text) is not None for text in texts)
        altered = sum(any(judge(category, text, None)[0] for category in ("secret", "card")) for text in texts)
        print(f"{label:<20}{share(held, len(texts))} quarantined, {share(altered, len(texts))} masked")
    for error in errors:
        print(" ", error[:170])


def seconds(texts):
    started = time.process_time()
    for text in texts:
        find_sensitive(text, BY_RULE)
        suspicion(text)
    return (time.process_time() - started) / len(texts)


def time_screening(turns):
    print("\nAll categories but names, and suspicion")
    for name, text in TYPICAL.items():
        median = statistics.median(seconds([text] * 500) for _ in range(9))
        print(f"{len(text)} characters with {name:<28}{median * 1e6:>8.1f} µs")
    if turns:
        print(f"LoCoMo turn, mean of {statistics.mean(map(len, turns)):.0f} characters{seconds(turns) * 1e6:>20.1f} µs")
    print(f"1 MB of prose{seconds([megabyte(TYPICAL['a date and an amount'] + ' ')]):>42.2f} s")
    for taken, shape in sorted(((seconds([megabyte(shape)]), shape) for shape in HOSTILE), reverse=True)[:3]:
        print(f"1 MB of {shape!r:<39}{taken:>8.2f} s, among the slowest of {len(HOSTILE)} hostile shapes")


def megabyte(shape):
    return shape * (1_000_000 // len(shape.encode()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", nargs="?", type=Path, help="locomo10.json, whose turns count as harmless text")
    parser.add_argument("--names", action="store_true", help="also rate names, which needs Presidio")
    arguments = parser.parse_args()
    labels = [*(str(category) for category in Category if category in BY_RULE), "quarantine"]
    for title, name in SETS.items():
        rate(title, list(examples(name)), labels + ["name"] * arguments.names)
    turns = list(locomo_turns(arguments.locomo)) if arguments.locomo else []
    if turns:
        rate("LoCoMo", [("harmless", turn, None) for turn in turns], labels)
    time_screening(turns)


if __name__ == "__main__":
    main()
