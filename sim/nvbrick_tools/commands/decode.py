"""`nvbrick decode`: list the events in a waveform file, and any broken rule."""

from argparse import Namespace
from collections import Counter

from nvbrick_model import Event
from nvbrick_model.bits import FLIT_BYTES
from nvbrick_model.transaction import Decoded, Kind, Operation, Request
from nvbrick_model.vectors.wire import hexes

from ..errors import ToolError
from ..waves import Dump, Entry, Link, find_links, find_wrappers, watch
from ..waves.links import PORT_BITS
from .results import Result, lanes_hint

TOTALS = {
    "packet": "sent",
    "replay": "replayed",
    "received": "received",
    "dropped": "dropped",
    "error": "errors",
    "restart": "restarts",
    "violation": "violations",
}


def run(arguments: Namespace) -> Result:
    dump = Dump(arguments.waves)
    named = {port: name for port in PORT_BITS if (name := getattr(arguments, port))}
    links = find_links(
        dump.signals, arguments.scope, named, arguments.lanes, arguments.reset_active
    )
    found = watch(dump, links, arguments.transactions)
    chosen = arguments.scope or arguments.phy_tx or arguments.phy_rx
    if not (chosen or found.faults or found.violations):
        # What reaches the wire is what the outermost module sends, so that must keep the rules too.
        for wrapper in find_wrappers(dump.signals, links):
            if (outer := watch(dump, [wrapper], arguments.transactions)).violations:
                links, found = [wrapper], outer
                break
    entries, cycles, faults = found
    if faults and not entries:
        raise ToolError(faults[0])

    counts = Counter((event.end, event.kind) for _, event, _ in entries)
    totals = {
        link.name: {"lanes": link.lanes, "cycles": cycles[link.name]}
        | {total: counts[link.name, kind] for kind, total in TOTALS.items()}
        for link in links
    }
    faults += [_blame(event, links) for event in found.violations[:1]]
    gaps = sum(event.kind == "unknown" for _, event, _ in entries)
    failure = faults[0] if faults else None
    if arguments.json:
        events = [_fields(dump, entry) for entry in entries]
        return Result("", {"links": totals, "unknowns": gaps, "events": events}, failure)
    but = f" in what could be read; see the {gaps:,} unknown event{'s' * (gaps > 1)}"
    verdict = "" if faults else f"no rule broken{but if gaps else ''}\n"
    return Result(f"{_listing(dump, entries, totals)}\n{_summary(totals)}{verdict}", {}, failure)


def _blame(event: Event, links: list[Link]) -> str:
    cause = f"cycle {event.cycle}: {event.end}: {event.detail}"
    link = next(link for link in links if link.name == event.end)
    if link.lanes_assumed and event.detail.startswith("T1:"):
        return cause + lanes_hint(link.lanes)
    return cause


def _fields(dump: Dump, entry: Entry) -> dict[str, object]:
    time, event, transaction = entry
    fields = {"cycle": event.cycle, "time": dump.time(time), "link": event.end}
    fields |= {"kind": event.kind, "detail": _detail(entry)}
    if event.packet:
        fields |= {"number": event.number, "beats": hexes(event.packet.beats)}
    if transaction:
        fields["transaction"] = _transaction_fields(transaction)
    return fields


def _detail(entry: Entry) -> str:
    _, event, transaction = entry
    return f"number {event.number}, {transaction}" if transaction else event.detail


def _transaction_fields(transaction: Decoded) -> dict[str, object]:
    kind, message = transaction.kind, transaction.message
    fields: dict[str, object] = {"kind": kind.name}
    if isinstance(message, Request):
        fields |= {"address": f"{message.address:#014x}", "length": message.length}
        fields |= {"source": message.source, "chained": message.chained}
        fields |= {"ae": transaction.ae, "be": transaction.be}
        if kind == Kind.ATOMIC and not transaction.fault:
            fields["operation"] = Operation(message.operation).name
    elif message:
        fields["length"] = FLIT_BYTES * len(message.data)
    if message:
        fields |= {} if kind == Kind.POSTED else {"tag": message.tag}
        fields["status"] = message.status.name
    else:
        fields["busy"] = transaction.busy
    fields["credits"] = transaction.credits._asdict()
    if transaction.fault:
        fields["malformed"] = str(transaction.fault)
    return fields


def _listing(dump: Dump, entries: list[Entry], totals: dict[str, dict[str, int]]) -> str:
    width = max(map(len, totals))
    rows = [("cycle", "time", "link", "event", "")]
    for entry in entries:
        time, event, _ = entry
        rows.append((str(event.cycle), dump.time(time), event.end, event.kind, _detail(entry)))
    return "".join(
        f"{cycle:>7} {time:>14}  {link:{width}}  {kind:9}  {detail}".rstrip() + "\n"
        for cycle, time, link, kind, detail in rows
    )


def _summary(totals: dict[str, dict[str, int]]) -> str:
    return "".join(
        f"{name}: {', '.join(f'{what} {count:,}' for what, count in counts.items())}\n"
        for name, counts in totals.items()
    )
