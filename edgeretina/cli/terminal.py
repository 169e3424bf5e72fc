"""Printing. File names and messages are shown as text, never obeyed as markup or control codes."""

import sys


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def say(text: str) -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(f"Note: {printable(text)}", file=sys.stderr)


def complain(text: str) -> None:
    print(f"Error: {printable(text)}", file=sys.stderr)  # sys.stderr is looked up now, so a progress bar can make room
