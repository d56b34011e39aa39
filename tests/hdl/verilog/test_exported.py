import copy
import pickle
import re
from collections import Counter

from nvbrick.verilog import Verilog
from nvbrick_tools.eda.pair import pair_verilog


def declared(text, module):
    """The module's ports as the text has them, in the order of its header."""
    header, body = re.search(rf"module {module}\((.*?)\);(.*?)endmodule", text, re.DOTALL).groups()
    found = re.findall(r"(input|output) (?:\[(\d+):0\] )?(\w+)", header + body)
    ports = {name: (name, way, int(high or 0) + 1) for way, high, name in found}
    return tuple(ports[name] for name in re.findall(r"(\w+)\s*(?:,|$)", header))


def test_the_ports_and_the_shared_modules_are_those_of_the_text(gang):
    for verilog in gang, pair_verilog(gang):
        assert verilog.ports == declared(verilog, verilog.top)
        instances = Counter(re.findall(r"^  (nvbrick\w*) +\w+ *\(", verilog, flags=re.MULTILINE))
        repeated = [module for module, count in instances.items() if count > 1]
        assert "nvbrick_endpoint_port" in repeated
        assert verilog.shared == {module: declared(verilog, module) for module in repeated}


def test_it_is_a_string_that_keeps_its_facts_when_asked_to(gang):
    assert gang.top == "nvbrick_endpoint" and gang.startswith("// nvbrick_endpoint: ")
    assert not isinstance(gang.replace("a", "b"), Verilog)
    edited = gang.edited(gang + "// more")
    assert edited == gang + "// more"
    for other in edited, copy.deepcopy(gang), pickle.loads(pickle.dumps(gang)):
        assert other.startswith(gang) and vars(other) == vars(gang)
