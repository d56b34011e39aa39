"""Measures the named parts, or all of the performance page, and writes them into the manual."""

import sys
from collections.abc import Callable

from . import area, grading, machines, pages, rates, speed

PERFORMANCE = (
    *(area.synthesis, area.wide_area, area.xilinx, area.gearing, area.endpoint_area),
    *(
        rates.link,
        rates.frames,
        rates.errors,
        rates.geared,
        rates.reach,
        rates.endpoint,
        rates.switch,
    ),
    *(machines.machines, machines.agreement, machines.largest_machines),
    *(speed.simulators, speed.send, speed.commands, speed.decode, speed.startup),
)
VERIFICATION = (
    grading.coverage,
    grading.mutants,
    grading.link_suite,
    grading.endpoint_suite,
    grading.soak,
)
PARTS: dict[str, Callable[[], str]] = {part.__name__: part for part in PERFORMANCE + VERIFICATION}


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in PARTS]:
        sys.exit(f"there is no part {unknown[0]}; the parts are: {', '.join(PARTS)}")
    for name in names or [part.__name__ for part in PERFORMANCE]:
        text = PARTS[name]()
        print(f"{text}\n", flush=True)
        graded = name in (part.__name__ for part in VERIFICATION)
        pages.write(pages.VERIFICATION if graded else pages.PERFORMANCE, name, text)
        pages.write(pages.README, "headlines", pages.headlines())


if __name__ == "__main__":
    main(sys.argv[1:])
