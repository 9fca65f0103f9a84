import pkgutil
from importlib import import_module
from importlib.metadata import version

import click
import pytest

from ebbing_app import command_index, commands
from support.commands import COMMANDS, try_example


def test_the_contents_list_exactly_the_commands_that_the_modules_hold():
    modules = [found.name for found in pkgutil.iter_modules(commands.__path__)]
    held = {c.name: name for name in modules for c in import_module(f"{commands.__name__}.{name}").COMMANDS}
    assert {name: entry.module for name, entry in command_index.ENTRIES.items()} == held


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_shows_an_example_and_explains_its_options(run, name):
    assert f"\n    {name}" in run(*name.split()[1:], "--help").stdout.partition("Examples:")[2]
    options = [option for option in COMMANDS[name].params if isinstance(option, click.Option)]
    assert [option.name for option in options if not (option.help or option.hidden)] == []


@pytest.mark.slow
def test_the_examples_in_the_help_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in command_index.EXAMPLES:
        try_example(line)


def test_the_version_is_the_installed_one(run):
    assert run("--version").stdout == f"ebbing, version {version('ebbing')}\n"


def test_help_may_be_asked_for_as_a_word(run):
    assert run("help").stdout == run("--help").stdout
    assert run("help", "hold", "place").stdout == run("hold", "place", "--help").stdout
