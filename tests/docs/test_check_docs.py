"""The examples in docs/guides/check.md run as they are printed."""

import re
from pathlib import Path

from nvbrick_cocotb.conformance import CASES
from nvbrick_tools.eda.simulation import Simulation

PAGE = (Path(__file__).parents[2] / "docs/guides/check.md").read_text()


def test_each_part_works_alone(verilog, tmp_path, monkeypatch, seed):
    blocks = re.findall(r"```python\n(.*?)```", PAGE, flags=re.DOTALL)
    (tmp_path / "parts.py").write_text("\n".join(blocks))
    monkeypatch.syspath_prepend(tmp_path)
    outcome = Simulation(verilog(), "nvbrick_link", "icarus").run("parts", tmp_path, seed=seed)
    assert not outcome.failures
    parts = "partner", "monitor", "channel", "scoreboard"
    assert outcome.passed == [f"{part}_alone" for part in parts]


def test_every_case_is_described():
    assert [name for name in CASES if f"`{name}`" not in PAGE.partition("## The cases")[2]] == []
