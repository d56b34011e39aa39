+define+SERIAL_NUMBER=7
build/nvbrick_link.v  // from `nvbrick verilog`
-f rtl/files.f
