`ifndef SERIAL_NUMBER
`define SERIAL_NUMBER 0
`endif
