from nvbrick_tools.eda.toolchain import VERILATOR, find

from .coverage import with_bins


def test_every_bin_names_signals_that_the_link_has(verilog, tmp_path):
    (tmp_path / "link.v").write_text(with_bins(verilog()))
    find(VERILATOR).run(["verilator", "--lint-only", "--coverage-user", "link.v"], tmp_path)
