"""Finding the links among a dump's signals."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from nvbrick_model.bits import FLIT_BITS
from nvbrick_model.lanes import LANE_COUNTS
from nvbrick_model.pace import PACES

from ..errors import ToolError
from ..userio.resets import ACTIVE_LOW_NAMES, reset_level
from .dump import Signal

PORT_BITS = {"phy_tx": FLIT_BITS, "phy_rx": FLIT_BITS, "clk": 1, "rx_clk": 1, "tx_clk": 1, "rst": 1}
# The link's own submodules, which repeat its ports.
_INNER_SCOPES = ("u", "core", "brick", "gearing", "tools")
# Verilator's copy of the top level's ports.
_ROOT_COPY = "$rootio."
_MOST_LISTED = 12


@dataclass(frozen=True)
class Link:
    name: str
    lanes: int
    phy_tx: Signal
    phy_rx: Signal
    clk: Signal | None
    """None in a logic analyser's capture, which has one sample a cycle."""
    rx_clk: Signal | None
    """`clk` again, if the link has only one clock."""
    rst: Signal | None
    reset_level: int
    """The value of `rst` that resets."""
    lanes_assumed: bool
    tx_clk: Signal | None = None
    """Only where `phy_tx` has a clock of its own."""

    @property
    def lane_bits(self) -> int | None:
        """Of a SerDes word, unless each word is a flit."""
        geared = self.tx_clk or self.phy_tx.bits != FLIT_BITS
        return self.phy_tx.bits // self.lanes if geared else None

    @property
    def signals(self) -> list[Signal]:
        return [signal for port in PORT_BITS if (signal := getattr(self, port))]


def option_for(port: str) -> str:
    return "--" + port.replace("_", "-")


def find_links(
    signals: Mapping[str, Signal],
    scopes: Sequence[str],
    named: Mapping[str, str],
    lanes: int | None,
    reset_active: str | None = None,
) -> list[Link]:
    """The links in `scopes`, or else all. `named` gives the signals of ports with other names.

    A *stem* is what comes before a port's name, such as "top.link." or "top.a_".
    """
    given = {
        port: signals[_choose(name, signals, option_for(port))] for port, name in named.items()
    }
    stems = [name.removesuffix("phy_tx") for name in signals if name.endswith("phy_tx")]
    if scopes:
        # If an instance "a" and ports "a_*" both exist, the instance is sorted last, and so is
        # chosen.
        by_name = {_name(stem): stem for stem in sorted(stems, key=lambda s: s.endswith("."))}
        chosen = (_choose(scope.rstrip("._/"), by_name, "--scope") for scope in scopes)
        stems = list(dict.fromkeys(by_name[name] for name in chosen))
    elif "phy_tx" in given:
        name = given["phy_tx"].name
        stems = [name.removesuffix("phy_tx") if name.endswith("phy_tx") else _scope(name)]
    elif stems:
        stems = _distinct(stems, signals)
    else:
        raise ToolError("no signal is called phy_tx; name the link's with --phy-tx and --phy-rx")
    if len(stems) > 1 and (ports := given.keys() & {"phy_tx", "phy_rx"}):
        names = _listing([_name(stem) for stem in stems])
        raise ToolError(f"{option_for(min(ports))} is ambiguous; add one --scope of {names}")
    return [_link(stem, signals, given, lanes, reset_active) for stem in stems]


def find_wrappers(signals: Mapping[str, Signal], links: Sequence[Link]) -> list[Link]:
    """The links as the scopes around them show them, where `phy_tx` is another net there.

    Each keeps its link's clocks, reset and lanes, which a wrapper may rename or leave out.
    """
    around = [(stem, link) for link in links for stem in _stems_above(link)]
    links_within = Counter(stem for stem, _ in around)
    known = {signal.key for link in links for signal in link.signals}
    wrappers = []
    for stem, link in around:
        tx, rx = signals.get(stem + "phy_tx"), signals.get(stem + "phy_rx")
        if not (tx and rx and tx.bits == rx.bits == link.phy_tx.bits):
            continue
        if links_within[stem] == 1 and tx.key not in known:
            known.add(tx.key)
            wrappers.append(replace(link, name=_name(stem), phy_tx=tx, phy_rx=rx))
    return wrappers


def _stems_above(link: Link) -> Iterator[str]:
    scope = _scope(stem := link.phy_tx.name.removesuffix("phy_tx"))
    return (outer + stem.removeprefix(scope) for outer in _scopes_above(scope))


def _distinct(stems: list[str], signals: Mapping[str, Signal]) -> list[str]:
    """One stem for each link, whose ports show at many levels: the instance's, if it was dumped."""
    # A link has phy_rx too. If no stem does, keep one, so that the error can name what it lacks.
    stems = [stem for stem in stems if stem + "phy_rx" in signals] or stems[:1]
    stems = [stem for stem in stems if not stem.startswith(_ROOT_COPY)] or stems
    instances = {stem for stem in stems if stem.endswith(".")}
    parents = {stem: _scope(stem[:-1]) for stem in instances}
    with_other_children = {p for s, p in parents.items() if s[len(p) : -1] not in _INNER_SCOPES}

    def is_inner(stem: str) -> bool:
        return parents.get(stem) in instances - with_other_children

    stems = [stem for stem in stems if not is_inner(stem)]
    outer = {scope for stem in stems for scope in _scopes_above(_scope(stem))}
    stems = [stem for stem in stems if _scope(stem) not in outer]
    return sorted({signals[stem + "phy_tx"].key: stem for stem in reversed(stems)}.values())


def _link(
    stem: str,
    signals: Mapping[str, Signal],
    given: Mapping[str, Signal],
    lanes: int | None,
    reset_active: str | None,
) -> Link:
    def optional(port: str) -> Signal | None:
        names = (port, *ACTIVE_LOW_NAMES) if port == "rst" else (port,)
        # Links in one scope, such as "a_*" and "b_*", may share its clock and reset.
        stems = (stem, _scope(stem)) if port in ("clk", "rst") else (stem,)
        found = (signals.get(start + name) for name in names for start in stems)
        signal = given.get(port) or next(filter(None, found), None)
        if signal and signal.bits != PORT_BITS[port] and not port.startswith("phy_"):
            raise ToolError(f"{signal.name} has {signal.bits} bits, not {PORT_BITS[port]}")
        return signal

    def required(port: str) -> Signal:
        if signal := optional(port):
            return signal
        raise ToolError(f"there is no signal {stem}{port}; {how_to_name(port, signals)}")

    polarity = signals.get(stem + "lane_polarity")
    assumed = lanes is None and not polarity
    if lanes is None:
        lanes = polarity.bits if polarity else LANE_COUNTS[0]
        if lanes not in LANE_COUNTS:
            raise ToolError(f"{stem}lane_polarity has {lanes} bits; add --lanes")
    tx, rx, clk, rst = required("phy_tx"), required("phy_rx"), optional("clk"), optional("rst")
    tx_clk = optional("tx_clk")
    on_clk = _fits_clk(tx, signals.get(stem + "s_axis_tdata"))
    if not on_clk and (clk or tx.bits % lanes) and not tx_clk:
        raise ToolError(
            f"{tx.name} has {tx.bits} bits, not {FLIT_BITS}; if those are SerDes words, dump their"
            " clock, or name it with --tx-clk"
        )
    if tx.bits % lanes:
        raise ToolError(f"the {tx.bits} bits of {tx.name} are not {lanes} equal lanes; add --lanes")
    if rx.bits != tx.bits:
        raise ToolError(f"{rx.name} has {rx.bits} bits, not {tx.bits}")
    # With no clock this is a logic analyser's capture, which samples all signals together.
    clk = clk or tx_clk
    rx_clk = clk and (optional("rx_clk") or tx_clk or clk)
    level = reset_level(rst.name, reset_active) if rst else 1
    if reset_active and not rst:
        raise ToolError(f"--reset-active needs a reset in {_name(stem)}; name it with --rst")
    return Link(_name(stem), lanes, tx, rx, clk, rx_clk, rst, level, assumed, tx_clk)


def _fits_clk(phy_tx: Signal, stream: Signal | None) -> bool:
    """Whether words can go on `clk`: each is a flit, or a beat of a wide end's stream (L8)."""
    is_wide = phy_tx.bits in (FLIT_BITS * pace for pace in PACES)
    return phy_tx.bits == FLIT_BITS or (is_wide and (stream or phy_tx).bits == phy_tx.bits)


def how_to_name(port: str, signals: Mapping[str, Signal]) -> str:
    alike = [n for n, s in signals.items() if s.bits == PORT_BITS[port] and port[-3:] in n]
    hint = f", perhaps as one of {_listing(alike)}" if alike else ""
    return f"name it with {option_for(port)}{hint}"


def _choose(wanted: str, names: Collection[str], option: str) -> str:
    """The one name that equals `wanted`, or does so with its outer scopes left off."""
    if wanted in names:
        return wanted
    matches = [name for name in names if name.endswith(("." + wanted, "/" + wanted))]
    matches = [name for name in matches if not name.startswith(_ROOT_COPY)] or matches
    if len(matches) > 1:
        raise ToolError(f"{option} {wanted} is ambiguous; choose from {_listing(matches)}")
    if not matches:
        hint = f"; the file has {_listing(names)}" if names else ""
        raise ToolError(f"{option} {wanted} matches nothing{hint}")
    return matches[0]


def _listing(names: Collection[str]) -> str:
    listed = sorted(names, key=lambda name: (name.count("."), name))[:_MOST_LISTED]
    more = len(names) - len(listed)
    return ", ".join(listed) + (f" and {more:,} more" if more else "")


def _name(stem: str) -> str:
    return stem.rstrip("._/") or "link"


def _scope(name: str) -> str:
    """Up to the last dot, and with it. A logic analyser's names have slashes."""
    return name[: max(name.rfind("."), name.rfind("/")) + 1]


def _scopes_above(scope: str) -> Iterator[str]:
    while scope:
        scope = _scope(scope[:-1])
        yield scope
