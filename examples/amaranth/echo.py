"""A board that returns every packet it gets, and a simulation of a second link that talks to it."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator, SimulatorContext

from nvbrick import Link, LinkConfig


class EchoBoard(wiring.Component):
    def __init__(self) -> None:
        super().__init__({"phy_tx": Out(128), "phy_rx": In(128)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.link = link = Link(LinkConfig(buffer_depth=64))
        m.d.comb += [
            self.phy_tx.eq(link.phy_tx),
            link.phy_rx.eq(self.phy_rx),
            link.s_axis.payload.data.eq(link.m_axis.payload.data),
            link.s_axis.payload.last.eq(link.m_axis.payload.last),
            link.s_axis.valid.eq(link.m_axis.valid),
            link.m_axis.ready.eq(link.s_axis.ready),
        ]
        return m


def main() -> None:
    m = Module()
    m.submodules.board = board = EchoBoard()
    m.submodules.host = host = Link(LinkConfig(buffer_depth=64))
    # Every pair of this cable is crossed. The receivers sort that out.
    m.d.comb += [board.phy_rx.eq(~host.phy_tx), host.phy_rx.eq(~board.phy_tx)]

    async def talk(ctx: SimulatorContext) -> None:
        packet = [7, 100, 200, 300]
        ctx.set(host.s_axis.valid, 1)
        for place, beat in enumerate(packet, start=1):
            ctx.set(host.s_axis.payload, {"data": beat, "last": place == len(packet)})
            await ctx.tick().until(host.s_axis.ready)
        ctx.set(host.s_axis.valid, 0)

        ctx.set(host.m_axis.ready, 1)
        beats = ctx.tick().sample(host.m_axis.payload.data)
        print("echoed:", [(await beats.until(host.m_axis.valid))[0] for _ in packet])

    simulator = Simulator(m)
    simulator.add_clock(4e-9)
    simulator.add_testbench(talk)
    simulator.run()


if __name__ == "__main__":
    main()
