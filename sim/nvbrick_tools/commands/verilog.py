"""`nvbrick verilog`: write a link, an endpoint, a switch or a node as one Verilog-2005 file."""

from argparse import Namespace

from nvbrick.verilog import constraints

from ..arguments.choices import CONSTRAINT_FORMATS
from ..errors import ToolError
from ..userio.files import draft_of, refuse_overwriting, require_writable
from .modules import generate
from .results import Result, deliver_text


def run(arguments: Namespace) -> Result:
    if not (file := arguments.constraints):
        return deliver_text(arguments, "verilog", *generate(arguments))
    if (dialect := file.suffix[1:].lower()) not in CONSTRAINT_FORMATS:
        raise ToolError(f"--constraints needs a name that ends in .xdc or .sdc, not {file}")
    refuse_overwriting("--constraints", file, filter(None, [arguments.output]))
    require_writable(file)
    verilog, found = generate(arguments)
    # Neither file is replaced unless both can be written, so the two always belong together.
    with draft_of(file) as draft:
        draft.write_text(constraints(verilog, dialect), encoding="utf-8")
        return deliver_text(arguments, "verilog", verilog, {**found, "constraints": str(file)})
