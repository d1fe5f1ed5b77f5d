"""Turns the man page into docs/flags.md, so that both come from the program's own help.

scripts/userbench --man | python3 scripts/flag_reference.py > docs/flags.md
"""

import re
import sys
from collections import defaultdict
from dataclasses import dataclass

INTRODUCTION = """\
# Commands and flags

<!-- scripts/flag_reference.py writes this page from `userbench --man`. Do not edit it. -->

This page lists every flag of every command. In a terminal, `userbench COMMAND -h` shows a long
command's main flags and two examples, and `userbench COMMAND --help` shows all of its flags. A flag
that several commands share is described under the first of them."""


@dataclass(frozen=True)
class Flag:
    syntax: str
    meaning: str

    @property
    def long_name(self) -> str:
        return next(word for word in re.split(r"[ ,=\[]", self.syntax) if word.startswith("--"))


@dataclass(frozen=True)
class Command:
    usage: str
    description: str
    flags: list[Flag]

    @property
    def name(self) -> str:
        """The words of the usage before its first operand or flag."""
        return re.split(r" [^a-z]", self.usage)[0]

    @property
    def link(self) -> str:
        return f"[`{self.name}`](#{self.name.replace(' ', '-')})"


def plain(roff: str) -> str:
    """Returns the text as one line, without roff's requests, fonts and escapes."""
    escapes = {r"\(aq": "'", r"\-": "-", r"\e": "\\"}
    text = re.sub(r"^\.\w+", "", roff, flags=re.M)
    text = re.sub(r"\\(f[BIR]|\(aq|[-&e])", lambda escape: escapes.get(escape[0], ""), text)
    return " ".join(text.split())


def heading_and_text(roff: str) -> tuple[str, str]:
    heading, _, text = roff.partition("\n")
    return plain(heading), plain(text)


def read_commands(man_page: str) -> list[Command]:
    section = man_page.partition(".SH COMMANDS")[2].partition("\n.SH ")[0]
    commands = []
    for part in section.split("\n.SS ")[1:]:
        opening, *entries = part.split("\n.TP\n")
        flags = [Flag(*heading_and_text(entry)) for entry in entries]
        commands.append(Command(*heading_and_text(opening), flags))
    return commands


def prose(text: str) -> str:
    return re.sub(r"([\\*<|])", r"\\\1", text)


def table(flags: list[Flag]) -> str:
    rows = ["| Flag | Meaning |", "|---|---|"]
    for flag in flags:
        syntax = flag.syntax.replace("|", r"\|")
        rows.append(f"| `{syntax}` | {prose(flag.meaning)} |")
    return "\n".join(rows)


def render(man_page: str) -> str:
    commands = read_commands(man_page)
    if not commands:
        raise ValueError("the input has no commands; pipe the output of 'userbench --man' to it")
    paragraphs = [INTRODUCTION, ", ".join(command.link for command in commands)]
    described_under: dict[Flag, str] = {}
    for command in commands:
        flags_by_link = defaultdict(list)
        for flag in command.flags:
            flags_by_link[described_under.setdefault(flag, command.link)].append(flag)
        paragraphs += [
            f"## {command.name}",
            f"`userbench {command.usage}`",
            prose(command.description),
        ]
        if own_flags := flags_by_link.pop(command.link, None):
            paragraphs.append(table(own_flags))
        for link, flags in flags_by_link.items():
            names = ", ".join(f"`{flag.long_name}`" for flag in flags)
            paragraphs.append(f"It also takes {names}, as described under {link}.")
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    try:
        sys.stdout.write(render(sys.stdin.read()))
    except ValueError as error:
        sys.exit(f"error: {error}")
