"""Subclasses of click's classes whose --help lists commands and options under headings."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from crftool.base.option import MAIN, RUNNING, SECTIONS

FEW_OPTIONS = 10  # A command with no more options than this lists them all under --help.
# --help lists these beside a command's own options.
COMMON = ("vectors", "encoder", "l2", "l1", "dev", "init", "label_column", "encoding", "quiet")
SHOWS_ALL = "crftool.shows_all"  # a key of click's context
SUMMARY_WIDTH = 100  # the most characters of a command's summary


class SectionOption(click.Option):
    """An option that names its heading. A plain `click.Option` goes under the main one."""

    def __init__(self, flags: Sequence[str], section: str, **attributes: Any) -> None:
        super().__init__(flags, **attributes)
        self.section = section


class Command(click.Command):
    """A command whose --help lists what most runs need. If it has more options, --help-all lists them."""

    def __init__(self, *arguments: Any, **attributes: Any) -> None:
        super().__init__(*arguments, **attributes)
        if len(self.params) > FEW_OPTIONS:
            flag = SectionOption(
                ["--help-all"],
                RUNNING,
                is_flag=True,
                is_eager=True,
                expose_value=False,
                callback=_show_all,
                help="Show every option and exit.",
            )
            self.params.append(flag)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = {option: row for option in self.get_params(ctx) if (row := option.get_help_record(ctx))}
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in SECTIONS}
        if ctx.meta.get(SHOWS_ALL):
            for option, row in rows.items():
                sections[_section_of(option)].append(row)
        else:
            is_short = all(option.name != "help_all" for option in rows)
            sections[MAIN] = [row for option, row in rows.items() if is_short or _is_common(option)]
        _write(formatter, sections)
        if hidden := len(rows) - sum(map(len, sections.values())):
            formatter.write_paragraph()
            formatter.write_text(f"{ctx.command_path} --help-all lists {hidden} more options.")


def _show_all(ctx: click.Context, _: click.Parameter, is_given: bool) -> None:
    if is_given:
        ctx.meta[SHOWS_ALL] = True
        click.echo(ctx.get_help())
        ctx.exit()


def _is_common(option: click.Parameter) -> bool:
    return (_section_of(option) == MAIN and option.name != "partial") or option.name in COMMON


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
