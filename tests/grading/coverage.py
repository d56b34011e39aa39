"""What the scenarios reach in the default Verilog. Run by `make coverage`."""

import re
import sys
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from nvbrick.verilog import DEFAULT_NAME, link_verilog
from nvbrick_tools.batch import Library, Pair
from tests.support.designs import GRADED

from .bins import BINS
from .playing import play
from .scenarios import SCENARIOS, SEED

# The back end's way of waking an `always @*`: a test of a constant, with an empty body.
EXCLUDED = "wake_up"
KINDS = {"user": "functional", "line": "line", "branch": "line", "toggle": "toggle"}


def with_bins(verilog: str) -> str:
    covers = "".join(
        f"  bin_{name}: cover property (@(posedge clk) {condition});\n"
        for name, condition in BINS.items()
    )
    return verilog.replace("endmodule", f"{covers}endmodule", 1)


def collect(library: Library) -> Counter[str]:
    """The hits of each point, over all scenarios."""
    hits: Counter[str] = Counter()
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "coverage.dat")
        for scenario in SCENARIOS:
            for pair in play(scenario, partial(Pair, library, SEED)).pairs:
                for end in pair.ends:
                    end.ports.write_coverage(file)
                    for point, count in re.findall(
                        r"^C '(.*)' (\d+)$", file.read_text(), flags=re.M
                    ):
                        hits[point] += int(count)
    return hits


def main() -> int:
    verilog = with_bins(link_verilog(GRADED))
    lines = verilog.splitlines()
    totals: Counter[str] = Counter()
    missed = defaultdict[str, Counter[str]](Counter)
    for point, count in collect(Library(verilog, DEFAULT_NAME, coverage=True)).items():
        fields = dict(field.split("\2") for field in point.split("\1")[1:])
        kind, source = KINDS[fields["page"].partition("/")[0][2:]], lines[int(fields["l"]) - 1]
        if EXCLUDED not in source:
            totals[kind] += 1
            module = fields["h"].partition(DEFAULT_NAME)[2].lstrip(".") or "top"
            signal = re.split(r"[\[:]", fields["o"])[0]
            where = (
                f"{module}.{signal}"
                if kind == "toggle"
                else f"{module}: {source.strip()[:60]} ({fields['o']})"
            )
            if not count:
                missed[kind][where] += 1

    for kind in ("functional", "line", "toggle"):
        reached = totals[kind] - missed[kind].total()
        print(f"{kind}: {reached:,} of {totals[kind]:,} ({reached / totals[kind]:.1%})")
        for where, count in missed[kind].most_common():
            print(f"  {count:5} missed in {where}")
    return int(bool(missed["functional"]))


if __name__ == "__main__":
    sys.exit(main())
