"""`python -m tests.formal FOLDER [PROOF...]` runs the proofs in that folder."""

import sys
from pathlib import Path

from .catalogue import PROOFS


def main(folder: str, *names: str) -> int:
    failures = 0
    for name in names or PROOFS:
        if name not in PROOFS:
            sys.exit(f"no proof {name}; there are: {', '.join(PROOFS)}")
        proof, work = PROOFS[name], Path(folder, name)
        holds, unreached = proof.holds(work), proof.unreached_covers(work)
        reach = f"for {proof.depth} cycles" if proof.depth else "for all time"
        covers = f"unreached: {', '.join(unreached)}" if unreached else "every cover is reached"
        print(f"{name}: {f'holds {reach}' if holds else 'FAILS'}; {covers}", flush=True)
        failures += not holds or bool(unreached)
    return int(failures > 0)


sys.exit(main(*sys.argv[1:]))
