"""Subclasses of click's classes whose --help lists commands and options under headings."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from crftool.base.option import MAIN, RUNNING, SECTIONS

FEW_OPTIONS = 10  # A command with no more options than this lists them under one heading.
SUMMARY_WIDTH = 100  # the most characters of a command's summary


class SectionOption(click.Option):
    """An option that names its heading. A plain `click.Option` goes under the main one."""

    def __init__(self, flags: Sequence[str], section: str, **attributes: Any) -> None:
        super().__init__(flags, **attributes)
        self.section = section


class Command(click.Command):
    """A command that lists its options by section."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = {option: row for option in self.get_params(ctx) if (row := option.get_help_record(ctx))}
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in SECTIONS}
        for option, row in rows.items():
            sections[_section_of(option) if len(rows) > FEW_OPTIONS else MAIN].append(row)
        _write(formatter, sections)


class Group(click.Group):
    """A group that lists its commands by purpose."""

    purposes: Mapping[str, Sequence[click.Command]]

    def add_commands(self, purposes: Mapping[str, Sequence[click.Command]]) -> None:
        self.purposes = purposes
        for commands in purposes.values():
            for command in commands:
                self.add_command(command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        rows = {
            title: [(f"{each.name:{width}}", each.get_short_help_str(SUMMARY_WIDTH)) for each in commands]
            for title, commands in self.purposes.items()
        }
        _write(formatter, rows)


def _section_of(option: click.Parameter) -> str:
    if isinstance(option, SectionOption):
        return option.section
    return RUNNING if "--help" in option.opts else MAIN


def _write(formatter: click.HelpFormatter, sections: Mapping[str, Sequence[tuple[str, str]]]) -> None:
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)
