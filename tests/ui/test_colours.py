import tomllib
from itertools import combinations

import pytest
from coloraide import Color

from ebbing_resources import read_text
from ebbing_ui.widgets.pills import PILL_TINT

TONES = ("accent", "teal", "amber", "red", "green", "violet")
WCAG_TEXT = 4.5


@pytest.fixture(params=["light", "dark"])
def colours(request):
    return {
        name: Color(value) for name, value in tomllib.loads(read_text("themes/colours.toml"))[request.param].items()
    }


def test_text_has_enough_contrast_on_every_ground_it_is_drawn_on(colours):
    pairs = {
        (tone, ground): (colours[tone], colours[ground])
        for tone in ("text", "muted", *TONES)
        for ground in ("card", "selected", "field", "page")
    }
    for tone in ("muted", *TONES):
        pairs[tone, "its pill"] = colours[tone], colours["card"].mix(colours[tone], PILL_TINT, space="srgb")
    for pair in (("on_accent", "accent"), ("on_accent", "red"), ("sidebar_text", "sidebar_selected")):
        pairs[pair] = colours[pair[0]], colours[pair[1]]
    assert [name for name, (text, ground) in pairs.items() if text.contrast(ground) < WCAG_TEXT] == []


@pytest.mark.parametrize(("blindness", "least"), [("protan", 9), ("deutan", 9), ("tritan", 5)])
def test_any_two_tones_differ_for_the_colour_blind(colours, blindness, least):
    """In CIEDE2000, where about 2 can just be seen."""
    seen = {tone: colours[tone].filter(blindness) for tone in TONES}
    assert [(a, b) for a, b in combinations(TONES, 2) if seen[a].delta_e(seen[b], method="2000") < least] == []
