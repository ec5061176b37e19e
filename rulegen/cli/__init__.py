"""The `rulegen` command: finds a subcommand, runs it, and turns errors into exit statuses."""

import gc
import io
import os
import signal
import sys
from _thread import interrupt_main
from collections.abc import Callable, Sequence
from threading import Timer
from typing import Any, NoReturn, cast

import click

from rulegen import __version__
from rulegen.cli.output import report_error
from rulegen.errors import RulegenError, SourceLocation
lazy from rulegen.cli.commands.build import command as build_command
lazy from rulegen.cli.commands.check import command as check_command
lazy from rulegen.cli.commands.classify import command as classify_command
lazy from rulegen.cli.commands.consult import command as consult_command
lazy from rulegen.cli.commands.diff import command as diff_command
lazy from rulegen.cli.commands.evaluate import command as evaluate_command
lazy from rulegen.cli.commands.explain import command as explain_command
lazy from rulegen.cli.commands.init import command as init_command
lazy from rulegen.cli.commands.plot import command as plot_command
lazy from rulegen.cli.commands.show import command as show_command
lazy from rulegen.cli.commands.test import command as test_command

COMMANDS: dict[str, Callable[[], click.Command]] = {
    "build": lambda: build_command,
    "check": lambda: check_command,
    "test": lambda: test_command,
    "show": lambda: show_command,
    "plot": lambda: plot_command,
    "classify": lambda: classify_command,
    "evaluate": lambda: evaluate_command,
    "explain": lambda: explain_command,
    "consult": lambda: consult_command,
    "diff": lambda: diff_command,
    "init": lambda: init_command,
}
_EXIT_SIGNAL_BASE = 128
EXIT_INTERRUPTED = 130
EXIT_PIPE_CLOSED = 141


class _LazyGroup(click.Group):
    """A group that imports only the command that is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return COMMANDS[cmd_name]() if cmd_name in COMMANDS else None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="rulegen", message="%(prog)s %(version)s")
def rulegen() -> None:
    """Turn a table of decisions into proved code and a rule sheet that can be signed.

    \b
    Examples:
      rulegen build lenses.yaml
      rulegen build past.tsv --outcome decision
      rulegen check policy.csv --as table
      rulegen show generated/lenses.model.json --tree

    Exit status: 0 fine; 1 a finding, such as a gap, a conflict, a difference or a stale file;
    2 unusable input or usage.
    """


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    as_json = "--json" in arguments
    try:
        try:
            with rulegen.make_context("rulegen", list(arguments)) as context:
                rulegen.invoke(context)
            return 0
        finally:
            sys.stdout.flush()
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.ClickException as error:
        if as_json:
            return report_error(RulegenError(error.format_message()), as_json)
        error.show()
        return 2
    except RulegenError as error:
        return report_error(error, as_json)
    except KeyboardInterrupt, click.Abort:
        click.echo("Interrupted.", err=True)
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        return EXIT_PIPE_CLOSED
    except OSError as error:
        location = SourceLocation(os.fsdecode(error.filename)) if error.filename else None
        return report_error(RulegenError(error.strerror or str(error), "", location), as_json=False)
    except UnicodeEncodeError as error:
        problem = f"this system's locale cannot spell {error.object[error.start : error.end]!a}"
        return report_error(
            RulegenError(problem, "Use a UTF-8 locale, or set PYTHONUTF8=1."), as_json
        )
    except MemoryError:
        return report_error(RulegenError("out of memory", "Use fewer rows or columns."), as_json)


def _handle_signal(signal_number: int, frame: object) -> NoReturn:
    """Raise KeyboardInterrupt or SystemExit, so that partially written files are rolled back.

    The exception may arise in a finalizer, which discards it, or in ctypes, which replaces it.
    """
    status, is_interrupt = _EXIT_SIGNAL_BASE + signal_number, signal_number == signal.SIGINT
    error = KeyboardInterrupt() if is_interrupt else SystemExit(status)

    def repeat_signal(unraisable: Any) -> None:
        if unraisable.exc_value is error:
            signal.signal(signal_number, _handle_signal)
            Timer(0.01, interrupt_main, [signal_number]).start()

    sys.unraisablehook, sys.excepthook = repeat_signal, lambda *_: os._exit(status)
    if not is_interrupt:
        signal.signal(signal_number, signal.SIG_IGN)
    raise error


def main() -> NoReturn:
    """The entry point."""
    # Rules and syntax trees are millions of small objects with no cycles among them.
    gc.set_threshold(200_000, 50, 50)
    # No command does linear algebra, for which NumPy would start threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Redirected output is UTF-8, so that the console's code page loses no character.
            is_piped = stream is sys.stdout and not stream.isatty()
            stream.reconfigure(encoding="utf-8" if is_piped else None, errors="backslashreplace")
    for name in {"SIGINT", "SIGTERM", "SIGHUP"} & {*dir(signal)}:
        if signal.getsignal(signal_number := getattr(signal, name)) is not signal.SIG_IGN:
            signal.signal(signal_number, _handle_signal)
    try:
        status = run(sys.argv[1:])
    except SystemExit as stop:
        status = cast(int, stop.code)
    if status > _EXIT_SIGNAL_BASE:
        os._exit(status)  # A normal exit would wait for the learner's threads to finish their jobs.
    # `run` has flushed. Output that a closed pipe or a full disk refused is not retried on exit.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()
    sys.exit(status)
