"""The example for the ECP5-5G evaluation board."""

import copy

import pytest
from examples.ecp5 import bitstream
from examples.ecp5.simulate import simulate

from nvbrick_tools.errors import ToolError

REPORT = {
    "fmax": {
        "$glbnet$checker.clk": {"achieved": 190, "constraint": 96.006},
        "$glbnet$rx_clk": {"achieved": 400, "constraint": 250},
        "$glbnet$tx_clk": {"achieved": 300, "constraint": 250},
    },
    "critical_paths": [{"from": "posedge a", "to": "posedge b", "path": [{"delay": 1.5}] * 2}],
}


def test_two_boards_train_trade_frames_and_recover(tmp_path):
    steps = simulate(tmp_path)
    assert len(steps) == 7 and steps[-1].startswith("ok: the checker would notice")


@pytest.mark.long
def test_the_bitstream_builds_and_meets_timing(tmp_path):
    assert len(bitstream.build(tmp_path)) == 4
    assert b"LFE5UM5G-85F" in (tmp_path / "nvbrick_ecp5.bit").read_bytes()[:100]


@pytest.mark.long
def test_no_bitstream_is_left_if_nextpnr_ignores_a_constraint(tmp_path, monkeypatch):
    monkeypatch.setattr(bitstream, "SERDES_CLOCKS", {"tx_clk": 250, "renamed": 250})
    (tmp_path / "nvbrick_ecp5.bit").write_text("old")
    with pytest.raises(ToolError, match="rx_clk is not constrained"):
        bitstream.build(tmp_path)
    assert not (tmp_path / "nvbrick_ecp5.bit").exists()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda it: it["fmax"]["$glbnet$tx_clk"].update(constraint=12), "not constrained"),
        (lambda it: it["fmax"]["$glbnet$rx_clk"].update(achieved=249.9), "needs 250"),
        (lambda it: it["fmax"].update(other={"achieved": 99, "constraint": 12}), "other is not"),
        (lambda it: it["fmax"].pop("$glbnet$rx_clk"), "no clock called rx_clk"),
        (lambda it: it["critical_paths"][0]["path"].append({"delay": 8}), "takes 11.0 ns"),
    ],
)
def test_each_fault_of_timing_fails_the_build(spoil, cause):
    assert bitstream.check_timing(REPORT)[-1] == "between clocks: 3.0 ns, of 10.4"
    spoil(report := copy.deepcopy(REPORT))
    with pytest.raises(ToolError, match=cause):
        bitstream.check_timing(report)
