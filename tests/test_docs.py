import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from edgeretina.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("export/*.md")]
RUNNABLE = ["README.md", "docs/measurements.md", "docs/python-api.md", "docs/simulator.md", "docs/sources.md"]


@pytest.mark.parametrize("page", RUNNABLE)
def test_python_examples_run(page, tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    subprocess.run([sys.executable, "-c", "\n".join(examples)], cwd=tmp_path, check=True, timeout=120)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def commands_in(text):
    """The words of each `edgeretina ...` in a code block or between backticks, up to a comment, pipe or redirection."""
    parts = text.replace("\\\n", " ").split("```")
    lines = [line for block in parts[1::2] for line in block.splitlines()]
    lines += [span.replace("\n", " ") for prose in parts[::2] for span in re.findall(r"`([^`]+)`", prose)]
    found = (re.search(r"(?:^\s*|[|&;] |bin/| -m )edgeretina (?!COMMAND)([^#|&;<>]+)", line) for line in lines)
    return [shlex.split(match[1]) for match in found if match]


def parse(command, words):
    """Raises for an unknown subcommand or option, a missing value and a stray word. Nothing is opened or run."""
    _, rest, _ = command.make_parser(typer.Context(command)).parse_args(list(words))
    if rest:
        parse(getattr(command, "commands", {})[rest[0]], rest[1:])


@pytest.mark.parametrize(
    ("page", "words"),
    [(page.name, words) for page in PAGES for words in commands_in(page.read_text())],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_commands_are_understood(page, words):
    parse(typer.main.get_command(app), words)


@pytest.mark.parametrize(
    ("text", "culprit"),
    [
        ("Try `edgeretina\nexamine a.mp4`.", "examine"),
        ("```sh\ncat a.y4m | edgeretina run - --output b  # a pipe\n```", "--output"),
        ("```sh\nedgeretina bench compare a b \\\n  --frames 1\n```", "--frames"),
    ],
)
def test_a_wrong_command_would_be_noticed(text, culprit):
    (words,) = commands_in(text)
    with pytest.raises(Exception, match=culprit):
        parse(typer.main.get_command(app), words)
