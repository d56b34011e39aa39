"""The comparisons, each with the reason why its figures differ."""

from collections.abc import Iterable

from ..system.summary import format_size
from ..topology import GENERATIONS
from . import predictions as ours
from . import references as theirs
from . import runs
from .figures import Figure, Kind, Named, Remark, Row, Table
from .runs import Case, Results

P100 = GENERATIONS[1]
RESPONSES = " Where data flows both ways, responses take a little of the wire too."


def tables(results: Results) -> list[Table]:
    makers = _efficiency, _p100, _dgx1, _dgx1_large, _generations, _later, _pcie
    return [make(results) for make in makers]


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
    noun = "link" if case.workload == "copy" or outcome.job.topology.switched else "ring"
    note = "over PCIe" if outcome.over_pcie else f"{links:g} {noun}{'s' * (links != 1)}"
    note += f", {format_size(case.size)}"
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
        " n / (n + 2). The published figures are those fractions, rounded. We found them only in"
        " second-hand accounts of NVLink 1.0, such as WikiChip's, and in no text of NVIDIA's."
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
    intro += f" Copies and buffers are of {format_size(runs.SMALL_BYTES)}."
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
                note=f"our link layer, not NVIDIA's; all-reduce on {case.machine}, "
                + format_size(case.size),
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


def _later(results: Results) -> Table:
    rows, rings = [], {}
    for number, measured in theirs.LATER_RING.items():
        gpu = GENERATIONS[number].gpu
        copy, real_copy = runs.SWITCHED_COPY[number], theirs.LATER_COPY.get(number)
        rings[gpu] = _machine_row(results, f"{gpu}, ring all-reduce", runs.LATER[number], measured)
        rows += [_machine_row(results, f"{gpu}, copy", copy, real_copy), rings[gpu]]
        if in_switch := theirs.LATER_IN_SWITCH.get(number):
            label = f"{gpu}, all-reduce in the switch"
            rows.append(Row(label, in_switch, note="our switch does no arithmetic"))
    why = Remark(
        "The real rings reached {} of our formula on A100s, {} on H100s and {} on B200s. Our"
        " figures do not predict theirs, since the link layers differ and we model no GPU. A switch"
        " that adds moves less data than a ring, so its bus bandwidth can pass a ring's limit.",
        [_share(gpu, row, "measured") for gpu, row in rings.items()],
    )
    intro = (
        "One way, on boards of 8 GPUs. The formula and the estimate are nvbrick's link layer at"
        " each generation's rate, not NVIDIA's. The measurements are peak rates at large sizes,"
        f" from sources {theirs.LATER_SOURCES}."
    )
    return Table("later", "A100, H100 and B200 against real hardware", intro, rows, [why])


def _reduces(results: Results, cases: dict[int, Case], real: dict[int, Figure]) -> dict[int, Row]:
    return {
        gpus: _machine_row(results, f"All-reduce on {gpus} GPUs", case, real.get(gpus))
        for gpus, case in cases.items()
    }


def _dgx1(results: Results) -> Table:
    reduces = _reduces(results, runs.ALL_REDUCE, theirs.ALL_REDUCE)
    rows = [
        _machine_row(results, "Copy between neighbours", runs.COPY, theirs.ONE_WAY),
        _machine_row(results, "Copy over ganged links (s822lc)", runs.GANGED, None),
        *reduces.values(),
        _machine_row(results, "All-reduce on 8 GPUs, a link cut", runs.CUT, None),
    ]
    why = Remark(
        "Bandwidth follows the number of rings that fit the links, and not the number of GPUs:"
        " the five have no NVLink ring, so one hop takes PCIe and holds up the rest. At this size"
        " the real all-reduce on 8 GPUs reached only {} of the wires' limit. We model neither NCCL"
        " nor a GPU, so ours is near that limit already, and theirs needs far larger buffers.",
        [_share("8 GPUs", reduces[8], "measured")],
    )
    intro = (
        "All-reduce is given as bus bandwidth, as in nccl-tests, on the first GPUs of the machine."
        " The formula is one link's payload rate for each link or ring."
    )
    title = f"The DGX-1 against real hardware, at {format_size(runs.SMALL_BYTES)}"
    return Table("dgx1", title, intro, rows, [why, *_simulated_remark(rows, RESPONSES)])


def _dgx1_large(results: Results) -> Table:
    reduces = _reduces(results, runs.LARGE_ALL_REDUCE, theirs.LARGE_ALL_REDUCE)
    rows = [
        _machine_row(results, "Copy between neighbours", runs.LARGE_COPY, theirs.LARGE_ONE_WAY),
        Row(
            "Copies both ways",
            ours.payload_formula(P100, 2),
            *ours.rates(results, runs.LARGE_EXCHANGE, ours.both_ways),
            theirs.LARGE_BOTH_WAYS,
            note=f"1 link, {format_size(runs.LARGE_COPY_BYTES)} each way",
        ),
        _machine_row(results, "Copy over ganged links (s822lc)", runs.LARGE_GANGED, theirs.GANGED),
        *reduces.values(),
    ]
    why = Remark(
        "The real machine reached {} of the wires' limit on 4 GPUs, {} on 8 and {} on 5. These"
        " figures do not say where the rest went.",
        [_share(f"{gpus} GPUs", reduces[gpus], "measured") for gpus in (4, 8, 5)],
    )
    intro = (
        "These sizes take too long to simulate here. A DGX-1 has no ganged links, so that row is"
        " from other P100 machines."
    )
    return Table(
        "dgx1-large", "The DGX-1 against real hardware, at large sizes", intro, rows, [why]
    )


def _pcie(results: Results) -> Table:
    nvlink_raw = Row("Raw both ways, NVLink", theirs.GPU_RATES[1], note="one P100")
    pcie_raw = Row("Raw both ways, PCIe", theirs.PCIE_RATE, note="gen 3 x16")
    nvlink_copy = _machine_row(results, "Copy, NVLink", runs.LARGE_COPY, theirs.LARGE_ONE_WAY)
    pcie_copy = _machine_row(results, "Copy, a pair with no link", runs.NO_LINK, theirs.NO_LINK)
    nvlink_reduce = _machine_row(
        results,
        "All-reduce on 8 GPUs, NVLink",
        runs.LARGE_ALL_REDUCE[8],
        theirs.LARGE_ALL_REDUCE[8],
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
