"""Policies that forget differently."""

from support.policies import edited


def set_policy(reviewer, folder, model="ebbinghaus", more="", *changes):
    file = folder / "forgetting.toml"
    text = edited("forgetful", ('decay = "ebbinghaus"', f'decay = "{model}"'), *changes)
    file.write_text(f"{text}\n{more}\n", encoding="utf-8")
    reviewer.set_policy(file)
