"""`nvbrick topology`: check and draw a machine."""

from argparse import Namespace

from ..errors import ToolError
from ..topology import BUILT_INS, Routes, write_toml
from ..topology.report import describe, fields
from .machines import check_picture, machine, write_picture
from .results import Result


def run(arguments: Namespace) -> Result:
    target = arguments.output
    if arguments.machine is None:
        if target or arguments.toml or arguments.generation or arguments.switched is not None:
            raise ToolError("name a machine or a file; nvbrick topology alone lists the machines")
        return _list_built_ins()
    check_picture(arguments, "; --toml prints to standard output" if arguments.toml else "")

    topology = machine(arguments)
    routes = Routes(topology)  # refuses a machine that could deadlock
    found = fields(topology)
    if target:
        write_picture(target, routes)
        found["file"] = str(target)
    if arguments.toml:
        text = write_toml(topology)
        return Result(text, {**found, "toml": text})
    return Result("" if arguments.json else describe(routes), found)


def _list_built_ins() -> Result:
    lines, machines = [f"{'Name':<12}GPUs  Switches  Links  GPU"], []
    for name, built_in in BUILT_INS.items():
        topology = built_in.build(name)
        lines.append(
            f"{name:<12}{topology.gpus:4}{topology.switches:10}{len(topology.links):7}  "
            f"{topology.generation.gpu}  {built_in.summary}"
        )
        found = {k: v for k, v in fields(topology).items() if k not in ("wiring", "pcie")}
        machines.append({**found, "summary": built_in.summary})
    return Result("\n".join([*lines, ""]), {"machines": machines})
