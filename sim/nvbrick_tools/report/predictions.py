"""Our formulas, and our engines' results, as figures that name where they came from."""

from collections.abc import Callable
from dataclasses import replace

from ..batch.rates import LOAD_BYTES
from ..soak.formula import go_back_n
from ..system import Outcome
from ..system.estimate import PCIE_EFFICIENCY
from ..system.plan import LINE_BYTES, PACKET_BYTES, plan
from ..topology import Generation
from .figures import Figure
from .runs import GOODPUT_CYCLES, Case, Results, goodput_point


def _payload_share(payload: int, both_ways: bool = False) -> float:
    flits = payload // LINE_BYTES
    return flits / (flits + 1 + both_ways)


def efficiency_formula(payload: int, both_ways: bool) -> Figure:
    source = f"n / (n + {1 + both_ways}) for n data flits"
    return Figure(100 * _payload_share(payload, both_ways), "%", "formula", source)


def efficiency_simulated(results: Results, payload: int, both_ways: bool) -> Figure | None:
    if (share := results.efficiency.get((payload, both_ways))) is None:
        return None
    source = f"rtl: two endpoints, {LOAD_BYTES >> 10} KiB of {payload}-byte writes"
    return Figure(100 * share, "%", "simulated", source, "rtl endpoint")


def goodput_formula(ber: float) -> Figure:
    return Figure(100 * go_back_n(goodput_point(ber)), "%", "formula", "go-back-N")


def goodput_simulated(results: Results, ber: float) -> Figure | None:
    if (share := results.goodput.get(ber)) is None:
        return None
    source = f"rtl: two links with random skew, at full load for {GOODPUT_CYCLES} cycles"
    return Figure(100 * share, "%", "simulated", source, "rtl link")


def raw_formula(generation: Generation, links: int) -> Figure:
    source = f"{generation.lanes} lanes x {generation.lane_gbit_s} Gb/s x {links} x 2 ways / 8"
    rate = 2 * links * generation.link_gb_s
    return Figure(rate, "GB/s", "formula", source, is_input=True, decimals=None)


def payload_formula(generation: Generation, links: float) -> Figure:
    """`links` counts each direction that carries data."""
    share = _payload_share(PACKET_BYTES)
    source = f"{links:g} x {generation.link_gb_s:g} GB/s x {share:.2%}"
    return Figure(links * generation.link_gb_s * share, "GB/s", "formula", source)


def links_abreast(outcome: Outcome) -> float:
    """How many links carry a copy, or an all-reduce's rings, out of each GPU."""
    job = outcome.job
    if job.workload == "copy":
        return job.routes.count(*job.devices)
    return sum(ring.links for ring in plan(job).chunks)


def wire_limit(outcome: Outcome) -> Figure:
    topology = outcome.job.topology
    if not outcome.over_pcie:
        return payload_formula(topology.generation, links_abreast(outcome))
    source = f"{topology.pcie.gb_s:g} GB/s x {PCIE_EFFICIENCY:.2%}, both assumed"
    return Figure(topology.pcie.gb_s * PCIE_EFFICIENCY, "GB/s", "formula", source, is_input=True)


def from_engine(case: Case, outcome: Outcome, value: float, unit: str) -> Figure:
    source = f"{outcome.engine}: {case}"
    if outcome.engine == "rtl":
        return Figure(value, unit, "simulated", source, "rtl node")
    # Over PCIe, the estimate only restates the rate that we assumed, so it counts as an input.
    return Figure(value, unit, "estimated", source, "estimate", is_input=bool(outcome.over_pcie))


def rates(
    results: Results, case: Case, read: Callable[[Outcome], float] = lambda o: o.bandwidth_gb_s
) -> list[Figure]:
    """From each engine that ran this case."""
    outcomes = (engine.get(case) for engine in (results.simulated, results.estimated))
    return [from_engine(case, outcome, read(outcome), "GB/s") for outcome in outcomes if outcome]


def both_ways(outcome: Outcome) -> float:
    """A GPU's bandwidth out and in together. In a collective it receives as much as it sends."""
    return 2 * outcome.bandwidth_gb_s


def every_flit(outcome: Outcome) -> float:
    """The rate of all flits into and out of the first GPU, headers and responses included."""
    gpu, link_gb_s = outcome.job.devices[0], outcome.job.topology.generation.link_gb_s
    return link_gb_s * sum(
        use for hop, use in outcome.use.items() if gpu in (hop.source, hop.target)
    )


def link_flits(results: Results, generation: Generation) -> Figure | None:
    """Both ways over a clean cable."""
    clean = goodput_simulated(results, 0)
    return clean and replace(clean, value=clean.value / 100 * 2 * generation.link_gb_s, unit="GB/s")
