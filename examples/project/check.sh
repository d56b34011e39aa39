#!/bin/sh
# Generates the link and checks the board's wrapper around it. Further options go to `nvbrick check`.
set -e
mkdir -p build
nvbrick verilog -o build/nvbrick_link.v
nvbrick check -f files.f --top board_link -G STAGES=2 --tie serdes_enable=1 \
  --junit build/results.xml "$@"
