"""A command starts quickly if it imports only what it uses."""

import subprocess
import sys

import pytest

import nvbrick
from nvbrick_tools.arguments.parser import COMMANDS

SLOW = {
    *("amaranth", "cocotb", "distributed", "jinja2", "matplotlib", "networkx", "numpy"),
    *("nvbrick", "nvbrick.fabric", "nvbrick_model", "rattler", "rich", "scipy", "wasmtime"),
}
PROGRAM = """
import sys
from nvbrick_tools.cli import main
try:
    main()
finally:
    print(*sys.modules, file=sys.stderr)
"""


@pytest.fixture
def imported(tmp_path):
    """The command's output and errors, and the modules that it has imported when it ends."""

    def run(line):
        command = [sys.executable, "-c", PROGRAM, *line.split()]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        *errors, modules = result.stderr.splitlines()
        return result.stdout + "".join(errors), set(modules.split())

    return run


@pytest.mark.parametrize("command", ["", *(command.__name__ for command in COMMANDS)])
def test_help_imports_no_library_and_no_command(imported, command):
    output, modules = imported(f"{command} --help")
    assert output.startswith(f"usage: nvbrick {command}")
    assert not modules & {*SLOW, "importlib.metadata", "nvbrick_tools.commands"}


HARDWARE = "amaranth nvbrick nvbrick.fabric"


@pytest.mark.parametrize(
    ("line", "says", "needs"),
    [
        ("--version", "nvbrick 0.", ""),
        ("send --ber 2", "between 0 and 0.5", ""),
        ("registers", "#define", "amaranth nvbrick"),
        ("vectors", "protocol_version", "nvbrick_model"),
        ("decode /dev/null", "nvbrick: error: ", "nvbrick_model"),
        ("topology dgx1", "8 ", "numpy"),
        ("verilog --name 1", "a module name is", HARDWARE),
        ("synth --name 1 --links 2", "--links needs", HARDWARE),
        ("check missing --top mine", "No such file", "cocotb nvbrick_model"),
        ("soak -o a.txt", "needs a name", f"{HARDWARE} nvbrick_model"),
        ("system dgx1 --engine estimate", "GB/s", f"{HARDWARE} nvbrick_model numpy"),
    ],
)
def test_a_command_imports_only_what_it_uses(imported, line, says, needs):
    output, modules = imported(line)
    assert says in output
    assert modules & SLOW == set(needs.split())


def test_the_hardware_package_has_its_names_although_it_imports_them_late():
    assert [getattr(nvbrick, name).__name__ for name in nvbrick.__all__] == nvbrick.__all__
    assert set(nvbrick.__all__) <= set(dir(nvbrick))
    assert not hasattr(nvbrick, "Nothing")
    subprocess.run([sys.executable, "-c", "import nvbrick; nvbrick.link.Framer"], check=True)
