"""Presets with a few words changed."""

from ebbing.policy.parser import policy_text


def edited(preset, *changes):
    text = policy_text(preset)
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    return text


def policy_file(folder, preset, *changes):
    file = folder / "policy.toml"
    file.write_text(edited(preset, *changes), encoding="utf-8")
    return file
