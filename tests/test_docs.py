import dataclasses
import re
from pathlib import Path

import click
import pytest

import ebbing
from ebbing.policy.rules import Erasure, Gate, KindRule, Limits, Policy
from ebbing_app.cli import ebbing as command_line

PROJECT = Path(__file__).parent.parent
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def read(name):
    return (PROJECT / "docs" / name).read_text(encoding="utf-8")


def commands(group, prefix):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def test_every_command_and_option_is_documented():
    for name, command in commands(command_line, "ebbing"):
        usage = " ".join(line for line in read("commands.md").splitlines() if line.startswith(f"| `{name} "))
        assert usage, name
        usage = usage.replace(" AIM ", re.search(r"`AIM` is .*?;", read("commands.md"), re.DOTALL)[0])
        for option in command.params:
            assert not isinstance(option, click.Option) or option.opts[0] in usage, (name, option.opts[0])


def test_every_public_name_is_documented():
    methods = [
        name
        for kind in (ebbing.Store, ebbing.Agent, ebbing.Reviewer, ebbing.Run)
        for name in vars(kind)
        if name[0] != "_"
    ]
    attributes = [field.name for field in dataclasses.fields(ebbing.Memory)]
    page = read("python.md") + read("runs.md")
    assert [name for name in (*ebbing.__all__, *methods, *attributes) if not re.search(rf"\b{name}\b", page)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_python_examples_run(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    targets = re.findall(r"\]\(([^)#:]+)[^):]*\)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, {})


def test_every_key_of_a_policy_is_documented():
    keys = [key for section in (Policy, KindRule, Erasure, Gate, Limits) for key in section.model_fields]
    assert [key for key in keys if not re.search(rf"[`.\[]{key}\b", read("policy.md"))] == []
