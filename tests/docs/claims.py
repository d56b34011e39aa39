"""cocotb benches for single sentences of the manual."""

from dataclasses import replace

import cocotb
from cocotbext.axi import AxiStreamFrame

from nvbrick_cocotb import Cable, LinkDriver
from nvbrick_model import Packet, Partner


@cocotb.test(timeout_time=20, timeout_unit="us")
async def beats_taken_before_the_link_is_up(dut):
    link = LinkDriver(dut)
    cable = Cable(link, link)
    link.start()
    await cable.wait(2)
    frames = link.has("s_axis_tkeep")
    content = [n % 251 for n in range(16 * 40 if frames else 18)]
    link.source.send_nowait(AxiStreamFrame(content))
    taken = 0
    while not link.link_up:
        taken += link["s_axis_tvalid"] & link["s_axis_tready"]
        await cable.wait(1)
    assert taken == 0
    assert list((await link.sink.recv()).tdata) == content


class IdlesFirst(Partner):
    idles_left = 30

    def alter_header(self, header):
        if not self.idles_left:
            return header
        self.idles_left -= 1
        self._sender.request_run()
        return replace(header, transaction=0)


@cocotb.test(timeout_time=20, timeout_unit="us")
async def idles_may_come_before_the_first_mark(dut):
    link, partner = LinkDriver(dut), IdlesFirst()
    Cable(link, partner)
    link.start()
    partner.send(Packet(7))
    assert await link.receive() == Packet(7)
    assert partner.idles_left == link["crc_errors"] == 0
