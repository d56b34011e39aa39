"""The comparisons, each with the reason why its figures differ."""

from collections.abc import Iterable

from ..topology import GENERATIONS
from . import predictions as ours
from . import references as theirs
from . import runs
from .figures import Figure, Kind, Named, Remark, Row, Table
from .runs import Case, Results

P100 = GENERATIONS[1]
RESPONSES = " Where data flows both ways, responses take a little of the wire too."


def tables(results: Results) -> list[Table]:
    return [make(results) for make in (_efficiency, _p100, _generations, _dgx1, _pcie)]


def _derived(name: str, value: float, unit: str) -> Named:
    return name, Figure(value, unit, "derived", "the table's own figures", decimals=1)


def _shares(rows: Iterable[Row], kind: Kind) -> list[float]:
    """Each row's figure of this kind, as a percentage of its formula."""
    cells = (row.cells for row in rows if kind in row.cells)
    return [100 * cell[kind].value / cell["formula"].value for cell in cells]


def _share(name: str, row: Row, kind: Kind) -> Named:
    (share,) = _shares([row], kind)
    return _derived(f"{name}: {kind} over formula", share, "%")


def _simulated_remark(rows: Iterable[Row], more: str = "") -> list[Remark]:
    if not (shares := _shares(rows, "simulated")):
        return []
    text = (
        "The lowest simulated figure is {} of its formula. A run is timed from its first"
        " request to its last response, so it includes a latency that the formula leaves out."
    )
    return [Remark(text + more, [_derived("Least of simulated over formula", min(shares), "%")])]


def _machine_row(results: Results, label: str, case: Case, measured: Figure | None) -> Row:
    outcome = results.estimated[case]
    links = ours.links_abreast(outcome)
    noun = "link" if case.workload == "copy" else "ring"
    note = "over PCIe" if outcome.over_pcie else f"{links:g} {noun}{'s' * (links != 1)}"
    return Row(label, ours.wire_limit(outcome), *ours.rates(results, case), measured, note=note)


def _efficiency(results: Results) -> Table:
    rows = [
        Row(
            f"{payload}-byte writes, {'both ways' if both_ways else 'one way'}",
            published,
            ours.efficiency_formula(payload, both_ways),
            ours.efficiency_simulated(results, payload, both_ways),
        )
        for (payload, both_ways), published in theirs.EFFICIENCY.items()
    ]
    why = Remark(
        "A packet of n data flits has one header flit, which gives n / (n + 1). When both ends"
        " write, each packet also shares its wire with a one-flit response, which gives"
        " n / (n + 2). The published figures are those fractions, rounded."
    )
    intro = "The share of a link's raw rate that is payload."
    return Table("efficiency", "Packet efficiency", intro, rows, [why, *_simulated_remark(rows)])


def _p100(results: Results) -> Table:
    eight = runs.ALL_REDUCE[8]
    one_way = Row(
        "One link, payload one way",
        ours.payload_formula(P100, 1),
        *ours.rates(results, runs.COPY),
        theirs.ONE_WAY,
        note="a copy",
    )
    two_ways = Row(
        "One link, payload both ways",
        ours.payload_formula(P100, 2),
        *ours.rates(results, runs.EXCHANGE, ours.both_ways),
        theirs.BOTH_WAYS,
        note="two GPUs swap buffers",
    )
    rows = [
        Row(
            "One link, raw both ways",
            theirs.LINK_RATE,
            ours.raw_formula(P100, 1),
            ours.link_flits(results, P100),
            note="packets back to back",
        ),
        one_way,
        two_ways,
        Row(
            "One P100, raw both ways",
            theirs.GPU_RATES[1],
            ours.raw_formula(P100, P100.links),
            *ours.rates(results, eight, ours.every_flit),
            note="in a DGX-1's all-reduce",
        ),
        Row(
            "One P100, payload both ways",
            ours.payload_formula(P100, 2 * P100.links),
            *ours.rates(results, eight, ours.both_ways),
            note="in a DGX-1's all-reduce",
        ),
    ]
    why = Remark(
        "The published rates are raw: they count headers as well as data. They also set our clock,"
        " so a raw figure of ours shows only how busy the wires are kept. Payload is lower by one"
        " header for each packet, and a real link reached {} of that limit one way and {} both"
        " ways.",
        [_share("One way", one_way, "measured"), _share("Both ways", two_ways, "measured")],
    )
    intro = "Raw rate counts every flit, and payload only the data."
    remarks = [why, *_simulated_remark(rows, RESPONSES)]
    return Table("p100", "One link and one P100", intro, rows, remarks)


def _generations(results: Results) -> Table:
    rows = []
    for number, case in runs.LATER.items():
        generation = GENERATIONS[number]
        name = f"Generation {number} ({generation.gpu})"
        rows += [
            Row(
                f"{name}, raw",
                theirs.GPU_RATES[number],
                ours.raw_formula(generation, generation.links),
            ),
            Row(
                f"{name}, payload",
                ours.payload_formula(generation, 2 * generation.links),
                *ours.rates(results, case, ours.both_ways),
                note=f"our link layer, not NVIDIA's; all-reduce on {case.machine}",
            ),
        ]
    why = Remark(
        "The raw figures agree by construction: lanes, lane rate and link count are inputs. Payload"
        " is lower by our packet headers, and the estimate also counts responses and latency. It is"
        " no prediction of what NVIDIA's parts deliver. These machines are not simulated here."
    )
    intro = (
        "For one GPU, both ways. This is nvbrick's link layer at each generation's rate, not"
        " NVIDIA's: their later generations use other link layers."
    )
    return Table("generations", "Generations 2 to 5", intro, rows, [why])


def _dgx1(results: Results) -> Table:
    reduces = {
        gpus: _machine_row(results, f"All-reduce on {gpus} GPUs", case, theirs.ALL_REDUCE[gpus])
        for gpus, case in runs.ALL_REDUCE.items()
    }
    rows = [
        _machine_row(results, "Copy between neighbours", runs.COPY, theirs.ONE_WAY),
        _machine_row(results, "Copy over ganged links (s822lc)", runs.GANGED, theirs.GANGED),
        *reduces.values(),
        _machine_row(results, "All-reduce on 8 GPUs, a link cut", runs.CUT, None),
    ]
    why = Remark(
        "Bandwidth follows the number of rings that fit the links, and not the number of GPUs:"
        " the five have no NVLink ring, so one hop takes PCIe and holds up the rest. The real"
        " machine reached {} of the wires' limit on 4 GPUs, {} on 8 and {} on 5. We model neither"
        " NCCL nor a GPU, and these figures do not say where the rest went.",
        [_share(f"{gpus} GPUs", reduces[gpus], "measured") for gpus in (4, 8, 5)],
    )
    intro = (
        "All-reduce is given as bus bandwidth, as in nccl-tests, on the first GPUs of the machine."
        " The formula is one link's payload rate for each link or ring. A DGX-1 has no ganged"
        " links, so that row is from other P100 machines."
    )
    title = "The DGX-1 against real hardware"
    return Table("dgx1", title, intro, rows, [why, *_simulated_remark(rows, RESPONSES)])


def _pcie(results: Results) -> Table:
    nvlink_raw = Row("Raw both ways, NVLink", theirs.GPU_RATES[1], note="one P100")
    pcie_raw = Row("Raw both ways, PCIe", theirs.PCIE_RATE, note="gen 3 x16")
    nvlink_copy = _machine_row(results, "Copy, NVLink", runs.COPY, theirs.ONE_WAY)
    pcie_copy = _machine_row(results, "Copy, a pair with no link", runs.NO_LINK, theirs.NO_LINK)
    nvlink_reduce = _machine_row(
        results, "All-reduce on 8 GPUs, NVLink", runs.ALL_REDUCE[8], theirs.ALL_REDUCE[8]
    )
    pcie_reduce = _machine_row(
        results, "All-reduce on 8 GPUs, PCIe alone", runs.PCIE_ALL_REDUCE, None
    )

    def gain(name: str, nvlink: Row, pcie: Row, kind: Kind) -> Named:
        ratio = nvlink.cells[kind].value / pcie.cells[kind].value
        return _derived(f"{name}: NVLink over PCIe, {kind}", ratio, "times")

    why = Remark(
        "A P100's links have {} the raw rate of its PCIe. An all-reduce uses all of them, and is"
        " estimated to run {} as fast; a copy uses one, and is estimated to run {} as fast. The"
        " real copy ran {} as fast: our PCIe figure is an assumed limit of the wire, and"
        " the real pair reached only {} of it.",
        [
            gain("Raw", nvlink_raw, pcie_raw, "published"),
            gain("All-reduce", nvlink_reduce, pcie_reduce, "estimated"),
            gain("Copy", nvlink_copy, pcie_copy, "estimated"),
            gain("Copy", nvlink_copy, pcie_copy, "measured"),
            _share("PCIe copy", pcie_copy, "measured"),
        ],
    )
    rows = [nvlink_raw, pcie_raw, nvlink_copy, pcie_copy, nvlink_reduce, pcie_reduce]
    intro = "In a DGX-1. nvbrick has no PCIe hardware, so PCIe is never simulated."
    return Table("pcie", "NVLink against PCIe", intro, rows, [why])
