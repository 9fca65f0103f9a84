import json
from pathlib import Path

import pytest

from support.processes import python

BENCHMARKS = Path(__file__).parent / "benchmarks"
FIGURES = (
    "search reinforcing first_search search_found single bulk disk verify erase bare_scrub "
    "loading_memory serving_memory verifying_memory erasing_memory"
)


def test_each_target_is_judged_against_the_right_rival(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    from peers_tables import comparison

    ones = {name.replace("_", " "): 1 for name in FIGURES.split()}
    table = comparison(
        {
            "Ebbing": ones | {"search": 10, "single": 90, "bulk": 60, "disk": 70, "verify": 50_000, "erase": 5},
            "LangGraph": ones | {"search": 200, "single": 50, "bulk": 100, "disk": 100},
            "Chroma": ones | {"search": 125, "single": 100, "bulk": 500, "disk": 200},
        }
    )
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    assert [tuple(row[-2:]) for row in rows if row[-3]] == [
        ("1/12.5 of Chroma", "met"),
        ("0.9× Chroma", "**missed**; Chroma wins"),
        ("0.6× LangGraph", "met; LangGraph wins"),
        ("0.7× LangGraph", "**missed**"),
        ("1× that", "met"),
        ("5× that", "**missed**"),
    ]


@pytest.mark.slow
def test_the_command_measures_ebbing_alone(tmp_path):
    options = ("--no-window", "--rounds", 2, "--json", tmp_path / "figures.json", "--peers")
    result = python(BENCHMARKS / "peers.py", 1_000, *options)
    assert result.returncode == 0, result.stderr
    figures = json.loads((tmp_path / "figures.json").read_text())["1000"]["Ebbing"]
    assert figures["search found"] > 90
    for repeated in ("single", "bulk", "verify"):
        assert figures[repeated] == sum(figures[f"{repeated} rounds"]) / 2
