PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test test-long lint verilog bitstream cocotb formal coverage mutants grade bench clean

demo: $(INSTALLED)
	@mkdir -p build
	seq 7000 > build/sent.txt
	$(BIN)/nvbrick send build/sent.txt -o build/received.txt \
		--ber 3e-5 --reverse --invert 0xA5 --skew 40 --seed 1

# SEED=N repeats a run.
test: $(INSTALLED)
	$(BIN)/pytest -n auto -m 'not long' $(if $(SEED),--seed $(SEED))

# The larger builds and the slower simulator runs. SHARD=K/N runs one of N shares.
test-long: $(INSTALLED)
	$(BIN)/pytest -n auto -m long $(if $(SEED),--seed $(SEED)) $(if $(SHARD),--shard $(SHARD))

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

verilog: $(INSTALLED)
	@mkdir -p build
	$(BIN)/nvbrick verilog -o build/nvbrick_link.v

# For the ECP5-5G evaluation board.
bitstream: $(INSTALLED)
	$(BIN)/python -m examples.ecp5.bitstream build/ecp5

# SIM=icarus|verilator  TEST=part of a name  SEED=N  WAVES=1 (into build/cocotb)
cocotb: $(INSTALLED)
	$(BIN)/pytest -v tests/benches \
		$(if $(SIM),--simulator '$(SIM)') \
		$(if $(TEST),-k '$(TEST)') $(if $(SEED),--seed $(SEED)) \
		$(if $(filter-out 0,$(WAVES)),--waves build/cocotb)

formal: $(INSTALLED)
	$(BIN)/python -m tests.formal build/formal $(PROOF)

coverage mutants: $(INSTALLED)
	$(BIN)/python -m tests.grading.$@

# Grades nvbrick check on mutants. DESIGN=link|endpoint  SEED=N
grade: $(INSTALLED)
	$(BIN)/python -m tests.grading.suite $(or $(DESIGN),link) $(or $(SEED),1)

# Measures the figures of docs/reference/performance.md, and writes them there. PART picks some.
bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(PART)

clean:
	rm -rf build

$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("nvbrick needs Python 3.11 or later; run: make PYTHON=python3.11 $(MAKECMDGOALS)")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { echo "Python's venv module is missing; on Debian or Ubuntu run: sudo apt-get install python3-venv" >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@
