"""`rulegen consult`: the dialogue that asks about one case until it can be decided."""

import sys
from contextlib import suppress
from typing import Any

import click

from rulegen.analysis.consult.consultation import Consultation
from rulegen.cli.consult_input import is_numbered, read_answer, read_command
from rulegen.cli.consult_values import answer_with_json, apply_given_answers, is_json_answer
from rulegen.cli.options import collect_keys, json_option, spec_options
from rulegen.cli.output import print_json
from rulegen.cli.progress import show_progress
from rulegen.data.read_options import ReadOptions
from rulegen.datatypes import Attribute
from rulegen.driver import open_model
from rulegen.errors import RulegenError
from rulegen.frontend.keys import merge_read_options
from rulegen.language import _, message, use_locale
from rulegen.render.reports import consultation as report
from rulegen.text import escape_controls

_HELP = message(
    "Type `why` to see why a question is asked, `back` to undo, or `?` if you don't know."
)


@click.command()
@click.argument("model")
@click.option(
    "--answer", "assignments", multiple=True, metavar="PATH=VALUE", help="Answer in advance."
)
@click.option("--answers", "answers_file", metavar="FILE", help="Take answers from a JSON file.")
@json_option
@spec_options
def command(
    model: str,
    assignments: tuple[str, ...],
    answers_file: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Ask questions about one case until the rules can decide it.

    MODEL is a model file or a spec. Answer `why` to see the rules that a question bears on, `back`
    to undo an answer, and `?` or `don't know` to go on without one. Answers can be piped in, one
    a line. With --json, the dialogue goes to standard error.

    \b
    Examples:
      rulegen consult loan.yaml
      rulegen consult invoice.yaml --answers order.json --answer customer.exempt=no
      printf 'normal\\nno\\nyoung\\n' | rulegen consult lenses.yaml --json
    """
    keys = collect_keys(options)
    with show_progress():
        opened = open_model(model, **keys)
    asked = {key: keys[key] for key in keys.keys() & {"decimal", "date_format"}}
    read_options = merge_read_options(opened.conventions, asked)
    with use_locale(opened.language):
        case = apply_given_answers(Consultation(opened), answers_file, assignments, read_options)
        case = _Dialogue(read_options, as_json).run(case)
        conclusions = case.conclude()
        if not as_json:
            click.echo("\n".join(["", *report.describe_conclusions(case, conclusions)]))
    if as_json:
        print_json(report.make_json(case, conclusions))
    click.get_current_context().exit(int(conclusions.record is None))


class _Dialogue:
    """Prints questions and reads answers, on a terminal or through pipes."""

    def __init__(self, read_options: ReadOptions, err: bool) -> None:
        self.read_options, self.err = read_options, err

    def run(self, case: Consultation) -> Consultation:
        self.print_lines(escape_controls(case.model.title), _(_HELP))
        if case.original.shapes:
            self.print_lines(_("A whole list or record can be given as JSON, on one line."))
        while attribute := case.find_next_question():
            case = self._ask(case, attribute)
        return case

    def print_lines(self, *lines: str) -> None:
        click.echo("\n".join(lines), err=self.err)

    def _ask(self, case: Consultation, attribute: Attribute) -> Consultation:
        """Return the case one answer further on, or one back."""
        self.print_lines("", *report.describe_question(attribute, is_numbered(attribute)))
        while True:
            text = self._read_line(attribute)
            match read_command(text, attribute):
                case "why":
                    self.print_lines(*report.explain_question(case, attribute))
                case "back" if case.previous:
                    return case.undo_answer()
                case "back":
                    self.print_lines(_("There is no answer to undo."))
                case "skip":
                    return case.skip_question(attribute.name)
                case "help":
                    self.print_lines(_(_HELP))
                case "quit":
                    raise click.Abort
                case _:
                    try:
                        if is_json_answer(case, attribute, text):
                            return answer_with_json(case, case.find_slot(attribute.name)[0], text)
                        value = read_answer(text, attribute, self.read_options)
                        return case.with_answer(attribute.name, value)
                    except RulegenError as error:
                        parts = {"problem": error.problem, "remedy": error.remedy}
                        self.print_lines(_("{problem}. {remedy}", **parts))

    def _read_line(self, attribute: Attribute) -> str:
        is_terminal = sys.stdin.isatty()
        try:
            if is_terminal and sys.stdout.isatty() and not self.err:
                with suppress(ImportError):
                    import readline  # noqa: F401  Importing it gives `input` its arrow keys.
                return input("> ")
            click.echo("> ", nl=False, err=self.err)
            if not (line := sys.stdin.readline()):
                raise EOFError
        except EOFError:
            self.print_lines("")
            name = escape_controls(attribute.name)
            problem = f"the answers ended before one was given for `{name}`"
            raise RulegenError(problem, "Give a line for each question. `?` skips one.") from None
        except UnicodeDecodeError:
            raise RulegenError(f"the answers are not {sys.stdin.encoding} text") from None
        if not is_terminal:
            self.print_lines(escape_controls(line.strip()))
        return line
