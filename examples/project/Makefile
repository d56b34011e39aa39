# The same suite from cocotb's own makefiles: `make SIM=icarus`, or any other that cocotb drives.
VERILOG_SOURCES = build/nvbrick_link.v rtl/stages.sv rtl/board_link.sv
VERILOG_INCLUDE_DIRS = rtl/include
COCOTB_TOPLEVEL = board_link
COCOTB_TEST_MODULES = nvbrick_cocotb.suite
COCOTB_HDL_TIMEUNIT = 1ns
COCOTB_HDL_TIMEPRECISION = 1ps
export NVBRICK_TIE = serdes_enable=1
ifeq ($(SIM),verilator)
# The wrapper leaves out the outputs that it has no use for.
COMPILE_ARGS += -Wno-PINMISSING
endif

include $(shell cocotb-config --makefiles)/Makefile.sim

build/nvbrick_link.v:
	mkdir -p build
	nvbrick verilog -o $@
