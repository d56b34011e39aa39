import re
from pathlib import Path

import nvbrick

SOURCE = Path(nvbrick.__file__).parent


def test_every_port_of_a_component_is_declared_with_its_meaning():
    declaration = re.compile(r'^( {4}\w+| {16}"\w+"): (In|Out)\(')
    ports, unexplained = 0, []
    for path in SOURCE.rglob("*.py"):
        lines = path.read_text().splitlines()
        for before, line in zip(["", *lines], lines, strict=False):
            if declaration.match(line):
                ports += 1
                if "  # " not in line and not before.lstrip().startswith("#"):
                    unexplained.append(f"{path.name}: {line.strip()}")
    assert ports > 400 and not unexplained
