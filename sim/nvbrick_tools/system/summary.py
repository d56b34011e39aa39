"""An outcome as text, and as the fields of `--json`."""

from statistics import fmean

from ..topology import Hop, Link
from .job import Counters, Outcome

ENGINE_MEANINGS = {
    "rtl": "the generated Verilog, with its data checked against numpy",
    "estimate": "a flow-level model; nothing was simulated",
}
COUNTER_NAMES = ("Replay Errors", "Recovery Errors", "CRC Errors")


def _number(count: float) -> str:
    return f"{count:.0f}" if count == round(count) or count >= 100 else f"{count:.3g}"


def format_size(size: int) -> str:
    units = (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10), ("B", 1))
    return next(f"{size // scale:,} {unit}" for unit, scale in units if size % scale == 0)


def _ways(link: Link) -> tuple[Hop, Hop]:
    return Hop(link, link.a), Hop(link, link.b)


def _totals(outcome: Outcome) -> Counters:
    return Counters(*map(sum, zip(Counters(), *outcome.counters.values(), strict=True)))


def _notes(outcome: Outcome) -> list[str]:
    topology = outcome.job.topology
    notes = [*outcome.notes]
    if topology.generation.number > 1 and outcome.use:
        notes.append(f"This is nvbrick's link layer at the rate of {topology.generation}.")
    return notes + [note for note in topology.notes if outcome.over_pcie or "PCIe" not in note]


def counter_lines(outcome: Outcome) -> list[str]:
    """In the form of `nvidia-smi nvlink -e`."""
    lines, topology = [], outcome.job.topology
    for device in sorted(outcome.job.devices, key=topology.node_id):
        model = topology.generation.gpu if device.kind == "gpu" else "CPU"
        lines.append(f"{device.kind.upper()} {device.index}: {model} (nvbrick {outcome.engine})")
        for port, link in enumerate(topology.links_of(device)):
            if (counters := outcome.counters.get(Hop(link, device))) is not None:
                counts = zip(COUNTER_NAMES, counters, strict=True)
                lines += [f"\t Link {port}: {name}: {_number(count)}" for name, count in counts]
    return lines


def summary_lines(outcome: Outcome, *, each_link: bool) -> list[str]:
    job, topology = outcome.job, outcome.job.topology
    lines = []
    for link in topology.links if each_link else ():
        if link.number in job.routes.failed:
            lines.append(f"link {link.number:<4}{link.a} - {link.b} is cut")
        elif any(outcome.use.get(hop) for hop in _ways(link)):
            ways = (f"{h.source} > {h.target} {outcome.use.get(h, 0):6.1%}" for h in _ways(link))
            lines.append(f"link {link.number:<4}" + "    ".join(ways))

    who = ", ".join(map(str, job.devices)) if len(job.devices) <= 8 else f"{len(job.devices)} GPUs"
    used = [use for use in outcome.use_by_link.values() if use]
    totals = _totals(outcome)
    rows = {
        "machine": f"{topology.name}, {topology.generation}",
        "workload": f"{job.workload}, {format_size(job.size)}, on {who}",
        "engine": f"{outcome.engine}: {ENGINE_MEANINGS[outcome.engine]}",
        "time": f"{outcome.seconds * 1e6:,.2f} us ({outcome.cycles:,.0f} cycles)",
        "bandwidth": f"{outcome.bandwidth_gb_s:,.4g} GB/s"
        + " (bus bandwidth)" * job.workload.startswith("all-"),
        "links": f"{len(used)} of {len(topology.links)} in use"
        + (f", their busier way {fmean(used):.1%} on average" if used else ""),
        "errors": f"{_number(totals.crc_errors)} CRC errors, {_number(totals.replays)} replays,"
        f" {_number(totals.recoveries)} recoveries",
    }
    if job.workload == "atomics":
        rate = len(job.devices) * job.operations / outcome.seconds
        rows["bandwidth"] += f" of operands: {rate / 1e6:.2f} million atomics a second"
    if outcome.engine == "rtl":
        rows["seed"] = str(job.seed)
    lines += [""] * bool(lines) + [f"{name:11}{text}" for name, text in rows.items()]
    return lines + [f"{'note':11}{note}" for note in _notes(outcome)]


def fields(outcome: Outcome) -> dict[str, object]:
    job = outcome.job
    use = outcome.use_by_link
    return {
        "engine": outcome.engine,
        "machine": job.topology.name,
        "generation": job.topology.generation.number,
        "workload": job.workload,
        "size_bytes": job.size,
        "devices": list(map(str, job.devices)),
        "ber": job.ber,
        **({"operations": job.operations} if job.workload == "atomics" else {}),
        **({"seed": job.seed, "data_checked": True} if outcome.engine == "rtl" else {}),
        "bandwidth_gb_s": outcome.bandwidth_gb_s,
        "time_s": outcome.seconds,
        "cycles": round(outcome.cycles),
        "counters": _totals(outcome)._asdict(),
        "over_pcie": [list(map(str, pair)) for pair in outcome.over_pcie],
        "links": [
            {
                "link": link.number,
                "failed": link.number in job.routes.failed,
                "use": use[link.number],
                "ends": [
                    {
                        "device": str(hop.source),
                        "port": hop.source_port,
                        "use": outcome.use.get(hop, 0),
                        **outcome.counters.get(hop, Counters())._asdict(),
                    }
                    for hop in _ways(link)
                ],
            }
            for link in job.topology.links
        ],
        "notes": _notes(outcome),
    }
