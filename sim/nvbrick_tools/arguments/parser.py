"""The commands by name, and the parser of their arguments."""

from argparse import SUPPRESS, Action, ArgumentParser
from typing import Any, NoReturn

from ..errors import UsageError
from ..userio.streams import print_output
from .hardware import registers, synth, verilog
from .links import check, decode, send, soak, vectors
from .machines import report, system, topology

# Each function has the name of its command, and of the module of `commands` that runs it.
COMMANDS = (verilog, registers, send, check, decode, vectors, soak, synth, topology, system, report)


class _Parser(ArgumentParser):
    def parse_known_args(self, *given: Any, **named: Any) -> tuple[Any, list[str]]:
        """argparse leaves these to the top parser, whose help lists no command's options."""
        arguments, unknown = super().parse_known_args(*given, **named)
        if unknown:
            self.error(f"unrecognized arguments: {' '.join(unknown)}")
        return arguments, unknown

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version  # slow to import

        print_output(f"nvbrick {version('nvbrick')}\n")
        parser.exit()


def make_parser() -> ArgumentParser:
    parser = _Parser(prog="nvbrick", description="An NVLink-style link, as Verilog and simulated.")
    meaning = "show program's version number and exit"
    parser.add_argument("--version", action=_Version, nargs=0, default=SUPPRESS, help=meaning)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add_arguments in COMMANDS:
        name, summary = add_arguments.__name__, add_arguments.__doc__
        command = commands.add_parser(name, help=summary, description=summary)
        add_arguments(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
    return parser
