"""The `nvbrick` command."""

import json
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from .commands import (
    check,
    decode,
    registers,
    report,
    send,
    soak,
    synth,
    system,
    topology,
    vectors,
    verilog,
)
from .errors import ToolError

COMMANDS = {
    "verilog": verilog,
    "registers": registers,
    "send": send,
    "check": check,
    "decode": decode,
    "vectors": vectors,
    "soak": soak,
    "synth": synth,
    "topology": topology,
    "system": system,
    "report": report,
}


class UsageError(ToolError):
    pass


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def _parser() -> ArgumentParser:
    parser = _Parser(prog="nvbrick", description="An NVLink-style link, as Verilog and simulated.")
    parser.add_argument("--version", action="version", version=f"nvbrick {version('nvbrick')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    # Unwinding, unlike the default, stops the simulator and removes temporary files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments = _parser().parse_args(argv)
        result = COMMANDS[arguments.command].run(arguments)
        verdict = {"ok": False, "error": result.failure} if result.failure else {"ok": True}
        report = json.dumps({**verdict, **result.fields}) + "\n" if arguments.json else result.text
        print(report, end="", flush=True)
        if result.failure:
            return _fail(result.failure, argv=())
    except ToolError as error:
        return _fail(str(error), argv, status=2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:
        # The reader has what it wanted. Without a stream, Python will not try to flush again.
        sys.stdout = None
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), argv)
    except KeyboardInterrupt:
        return _fail("interrupted", argv, status=128 + signal.SIGINT)
    return 0


def _fail(cause: str, argv: Sequence[str], status: int = 1) -> int:
    print(f"nvbrick: error: {cause}", file=sys.stderr)
    if "--json" in argv:
        print(json.dumps({"ok": False, "error": cause}))
    return status
