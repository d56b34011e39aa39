"""Faults planted by Yosys, all in one text, and the proof that one changes nothing."""

import re
from dataclasses import dataclass
from pathlib import Path

from nvbrick.verilog import Verilog
from nvbrick_tools.eda.cache import cached_folder
from nvbrick_tools.eda.toolchain import YOSYS, find
from nvbrick_tools.errors import ToolError

# Cleaned first, so that no mutant lands in logic that drives nothing.
PREPARE = (
    "read_verilog whole.v; setattr -unset keep w:*; prep -flatten -top {top};"
    " opt -full; wreduce; opt_clean -purge"
)
TO_GATES = "expose -evert t:$mem_v2; setundef -zero -undriven; techmap; dffunmap; aigmap; opt_clean"
EQUIVALENT = "shown equivalent"


@dataclass(frozen=True)
class Mutant:
    number: int
    command: str

    def __str__(self) -> str:
        options = dict(re.findall(r"-(\w+) (\S+)", self.command))
        place = f"{options.get('wire', options['cell'])}[{options.get('wirebit', '')}]"
        return f"{self.number:3} {options['mode']:6} port {options['port']} of a cell at {place}"


def _yosys(script: str, folder: Path) -> None:
    (folder / "script.ys").write_text(script)
    find(YOSYS).run(["yosys", "-q", "script.ys"], folder)


def plant(verilog: Verilog, count: int, seed: int) -> tuple[Path, list[Mutant]]:
    """A folder with `mutated.v`, whose input `mutant` picks a fault, or none if it is 0."""
    listing = f"mutate -list {count} -seed {seed} -ctrl mutant {count.bit_length()} 1 -o mutants.ys"
    script = f"{PREPARE.format(top=verilog.top)}; write_rtlil whole.il; {listing}"

    def build(folder: Path) -> None:
        (folder / "whole.v").write_text(verilog)
        _yosys(script, folder)
        _yosys("read_rtlil whole.il; script mutants.ys; write_verilog -noattr mutated.v", folder)
        _write_gates("", folder, "whole.il", "whole.aig")

    folder = cached_folder("mutants", [verilog, script, TO_GATES, find(YOSYS).version], build)
    commands = (folder / "mutants.ys").read_text().splitlines()
    return folder, [Mutant(number, command) for number, command in enumerate(commands, start=1)]


def _write_gates(change: str, folder: Path, source: str, name: str) -> None:
    _yosys(f"read_rtlil {source}\n{change}\n{TO_GATES}; write_aiger -zinit {name}", folder)


def is_equivalent(mutant: Mutant, folder: Path) -> bool:
    """By ABC, with the RAMs as ports. Not being shown so does not mean that it differs."""
    # ABC's registers have no clock, so it would find nothing changed.
    if "-port CLK " in mutant.command:
        return False
    work = folder / str(mutant.number)
    work.mkdir(exist_ok=True)
    # If merging equal registers leaves none, `pdr` gives no verdict, and only then does `sat`.
    script = "miter -n ../whole.aig mutant.aig; &get; &scorr -C 200; &put; pdr -T 2; sat -C 100000"
    try:
        change = re.sub(r"-ctrl \S+ \S+ \S+", "", mutant.command)
        _write_gates(change, work, "../whole.il", "mutant.aig")
        log = find(YOSYS).run(["yosys-abc", "-c", script], work)
    except ToolError:  # Yosys cannot export some mutants for ABC
        return False
    return "Property proved" in log or "UNSATISFIABLE" in log
