// The board's own sources. Paths are from the folder that the tools run in.
+incdir+rtl/include
rtl/stages.sv
rtl/board_link.sv
