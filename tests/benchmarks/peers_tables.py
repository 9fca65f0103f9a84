"""The figures as Markdown, each beside its target."""

from itertools import pairwise
from typing import NamedTuple

from peers_corpus import ABOUT_THE_PERSON


class Row(NamedTuple):
    title: str
    figure: str
    more_is_better: bool = False
    target: float | None = None  # Ebbing's figure over the rival's
    rival: str | None = None  # by default, the best peer
    theirs: str | None = None  # the peers' figure, if it is not the same one


ROWS = (
    Row("Scoped recall, median (ms)", "search", target=1 / 12),
    Row("The same, with Ebbing reinforcing (ms)", "reinforcing", theirs="search"),
    Row("The same, against a search with no scope (ms)", "search", theirs="unfiltered"),
    Row("First recall after opening (ms)", "first search"),
    Row("Question's source among the 10 hits (%)", "search found", more_is_better=True),
    Row("Single durable writes (a second)", "single", more_is_better=True, target=1),
    Row("Bulk writes, with vectors (a second)", "bulk", more_is_better=True, target=0.5, rival="LangGraph"),
    Row("Disk, with vectors (MB)", "disk", target=0.6),
    Row("Peak memory, loading (MB)", "loading memory"),
    Row("Peak memory, recalling and writing (MB)", "serving memory"),
)
VERIFY_TARGET, ERASE_TARGET = 50_000, 4
REPEATED = {"single": "single writes", "bulk": "bulk writes", "verify": "verifications"}
_COUNTED = {"search": "searches", "single": "single writes", "bulk": "bulk writes"}


def comparison(results):
    """`results` has each store's figures, Ebbing's first."""
    ours, peers = results["Ebbing"], {name: figures for name, figures in results.items() if name != "Ebbing"}
    lines = [["Work", *results, "Target", "Ebbing's ratio", "Result"]]
    for row in ROWS:
        theirs = {name: figures.get(row.theirs or row.figure) for name, figures in peers.items()}
        rivals = {name: value for name, value in theirs.items() if value and row.rival in (None, name)}
        if rivals or row.theirs != "unfiltered":
            figures = map(_number, (ours[row.figure], *theirs.values()))
            lines.append([row.title, *figures, *_judged(row, ours[row.figure], rivals)])

    def alone(title, figure, *verdict):
        lines.append([title, _number(ours[figure]), *[""] * len(peers), *(verdict or [""] * 3)])

    rate, cost = ours["verify"] / VERIFY_TARGET, ours["erase"] / ours["bare scrub"]
    alone("Verify (events a second)", "verify", f"≥ {VERIFY_TARGET:,}", f"{_number(rate)}× that", _met(rate >= 1))
    alone("Bare scrub: FTS5 `optimize` and a checkpoint (s)", "bare scrub")
    verdict = (f"≤ {ERASE_TARGET}× the bare scrub", f"{_number(cost)}× that", _met(cost <= ERASE_TARGET))
    alone(f"Erase {ABOUT_THE_PERSON}, with proof (s)", "erase", *verdict)
    alone("Peak memory, verifying (MB)", "verifying memory")
    alone("Peak memory, erasing (MB)", "erasing memory")
    return _table(lines)


def sample_sizes(results):
    def counts(figure):
        return ", ".join(f"{name} {figures[f'{figure} calls']:,}" for name, figures in results.items())

    spreads = (
        f"{name}'s {what} ran from {rounds[0]:,.0f} to {rounds[-1]:,.0f} a second."
        for name, figures in results.items()
        for figure, what in REPEATED.items()
        if len(rounds := figures.get(f"{figure} rounds", ())) > 1
    )
    return " ".join([*(f"Timed {what}: {counts(figure)}." for figure, what in _COUNTED.items()), *spreads])


def growth(by_size):
    """How many times each of Ebbing's costs grew from one size to the next."""
    costs = {
        "Memories": lambda size, _: size,
        "Time of a recall": lambda _, figures: figures["search"],
        "Time of a single write": lambda _, figures: 1 / figures["single"],
        "Time to load": lambda size, figures: size / figures["bulk"],
        "Time to verify": lambda _, figures: figures["verify calls"] / figures["verify"],
        "Time to erase": lambda _, figures: figures["erase"],
        "Disk": lambda _, figures: figures["disk"],
        "Peak memory": lambda _, figures: max(figures[name] for name in figures if name.endswith("memory")),
    }
    steps = list(pairwise(sorted(by_size.items())))
    lines = [["Growth", *(f"{small[0]:,} to {large[0]:,}" for small, large in steps)]]
    lines += [[title, *(f"{_number(cost(*b) / cost(*a))}×" for a, b in steps)] for title, cost in costs.items()]
    return _table(lines)


def _judged(row, ours, rivals):
    if not rivals:
        return "", "", ""
    name = (max if row.more_is_better else min)(rivals, key=rivals.get)
    ratio = ours / rivals[name]
    shown = f"{_number(ratio)}× {name}"
    if row.figure in ("search", "reinforcing") and ratio < 1:
        shown = f"1/{_number(1 / ratio)} of {name}"

    def reaches(bound):
        return ratio >= bound if row.more_is_better else ratio <= bound

    ahead = "" if reaches(1) else f"{name} wins"
    if row.target is None:
        return "", shown, ahead
    bound = f"1/{1 / row.target:g} of" if row.target < 0.1 else f"{row.target:g}×"
    target = f"{'≥' if row.more_is_better else '≤'} {bound} {row.rival or 'the best peer'}"
    return target, shown, "; ".join(filter(None, (_met(reaches(row.target)), ahead)))


def _met(met):
    return "met" if met else "**missed**"


def _number(value):
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _table(lines):
    head, *body = lines
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *body))
