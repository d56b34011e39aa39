"""The commands by name, and the parser of their arguments."""

from argparse import ArgumentParser
from importlib.metadata import version
from typing import NoReturn

from ..errors import UsageError
from . import (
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


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def make_parser() -> ArgumentParser:
    parser = _Parser(prog="nvbrick", description="An NVLink-style link, as Verilog and simulated.")
    parser.add_argument("--version", action="version", version=f"nvbrick {version('nvbrick')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
    return parser
