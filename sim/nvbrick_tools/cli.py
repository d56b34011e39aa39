"""The `nvbrick` command. Only the command that is asked for gets imported."""

import json
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

from .errors import ToolError, UsageError
from .userio.streams import one_line, prepare_streams, print_error, print_output


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    try:
        with _interruptible() as stop_if_interrupted:
            prepare_streams()
            return _run(argv, stop_if_interrupted)
    except ToolError as error:
        return _fail(str(error), argv, status=2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:  # the reader has what it wanted
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), argv)
    except MemoryError:
        return _fail("out of memory", argv)
    except KeyboardInterrupt:
        return _fail("interrupted", argv, status=128 + signal.SIGINT)


def _run(argv: Sequence[str], stop_if_interrupted: Callable[[], None]) -> int:
    # Imported here, where Ctrl-C is already handled.
    from .arguments.parser import make_parser

    try:
        arguments = make_parser().parse_args(argv)
    except SystemExit:  # after --help or --version, whose text may still be in the buffer
        print_output("")
        raise
    command = import_module(f".commands.{arguments.command}", __package__)
    stop_if_interrupted()
    result = command.run(arguments)
    failure = result.failure and one_line(result.failure)
    verdict = {"ok": False, "error": failure} if failure else {"ok": True}
    try:
        print_output(
            json.dumps({**verdict, **result.fields}) + "\n" if arguments.json else result.text
        )
    except BrokenPipeError:
        # A failure must not pass for a reader that left early.
        if not failure:
            raise
    return _fail(failure, argv=()) if failure else 0


@contextmanager
def _interruptible() -> Iterator[Callable[[], None]]:
    """A library that is being imported may swallow an interrupt, or make another error of it."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    def stop_if_interrupted() -> None:
        if interrupted:
            raise KeyboardInterrupt

    def report_unraisable(what: "sys.UnraisableHookArgs") -> None:
        # Python prints and drops an interrupt that lands in a finalizer, and importing runs many.
        if not isinstance(what.exc_value, KeyboardInterrupt):
            usual_hook(what)

    usual_hook, sys.unraisablehook = sys.unraisablehook, report_unraisable
    # On SIGTERM too: unwinding stops the simulator and removes temporary files.
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield stop_if_interrupted
    except Exception:
        stop_if_interrupted()
        raise
    finally:
        sys.unraisablehook = usual_hook
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _fail(cause: str, argv: Sequence[str], status: int = 1) -> int:
    cause = one_line(cause)
    print_error(cause)
    if "--json" in argv:
        with suppress(BrokenPipeError, ToolError):
            print_output(json.dumps({"ok": False, "error": cause}) + "\n")
    return status
