"""--help, with commands and options under headings by their purpose."""

from collections.abc import Mapping, Sequence

import click

FIRST = "Options"  # those that are the command's own, or that most runs need
OPTIONS = {
    "What is learned": (
        *("--type", "--l2", "--l1", "--min-count", "--sparse", "--scheme", "--classify", "--vectors"),
        *("--hidden", "--dim", "--init", "--anchor"),
    ),
    "How it is learned": ("--learner", "--iter", "--tolerance", "--dev", "--patience", "--lattice", "--seed"),
    "For --learner pa and arow": ("--pa-type", "--error-sensitive", "--averaging", "--variance", "--gamma"),
    "Reading files (all but the encoding is guessed unless given)": (
        *("--encoding", "--input-format", "--conllu", "--separator", "--header", "--comments", "--ragged"),
        *("--word-column", "--label-column", "--sentence-column", "--label-names", "--outside", "--unknown"),
        *("--tokeniser", "--sentences", "--offsets", "--overlaps", "--unlabelled", "--annotator"),
        *("--skip-bad-spans", "--trust-predictions"),
    ),
    "Running": ("--threads", "--memory", "--cluster", "--log", "--check-gradient", "--quiet", "--help"),
}
FEW_OPTIONS = 10  # need no headings


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = {
            option: record for option in self.get_params(ctx) if (record := option.get_help_record(ctx))
        }
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in (FIRST, *OPTIONS)}
        for option, record in records.items():
            titles = (title for title, names in OPTIONS.items() if set(names) & set(option.opts))
            sections[next(titles, FIRST) if len(records) > FEW_OPTIONS else FIRST].append(record)
        _write(formatter, sections)


class Group(click.Group):
    purposes: Mapping[str, Sequence[click.Command]]

    def add_commands(self, purposes: Mapping[str, Sequence[click.Command]]) -> None:
        self.purposes = purposes
        for commands in purposes.values():
            for command in commands:
                self.add_command(command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        rows = {
            title: [(f"{command.name:{width}}", command.get_short_help_str(100)) for command in commands]
            for title, commands in self.purposes.items()
        }
        _write(formatter, rows)


def _write(formatter: click.HelpFormatter, sections: Mapping[str, Sequence[tuple[str, str]]]) -> None:
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)
