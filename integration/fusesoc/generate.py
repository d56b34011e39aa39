"""A FuseSoC generator that runs `nvbrick verilog`."""

import sys

from fusesoc.capi2.generator import Generator

from nvbrick_tools.cli import main

generator = Generator()
parameters = generator.config or {}
default_name = f"nvbrick_{parameters.get('top', 'link')}"
file_name = f"{parameters.get('name', default_name)}.v"

arguments = ["verilog", f"--output={file_name}"]
for parameter, value in parameters.items():
    option = "--" + parameter.replace("_", "-")
    if parameter == "atomics" and not value:
        # The one option that is on unless it is turned off.
        arguments.append("--no-atomics")
    elif value is not False:
        arguments.append(option if value is True else f"{option}={value}")
if status := main(arguments):
    sys.exit(status)

generator.add_files([file_name], file_type="verilogSource-2005")
if constraints := parameters.get("constraints"):
    generator.add_files([constraints], file_type="xdc" if constraints.endswith(".xdc") else "SDC")
generator.write()
