"""Which cases a design gets."""

from .benches import BENCHES
from .case import Case, Design
from .delivery import DELIVERY
from .epochs import EPOCHS
from .faults import FAULTS
from .pace import PACE
from .reach import REACH
from .receiver import RECEIVER
from .strangers import STRANGERS
from .sync import SYNC
from .timers import TIMERS
from .training import TRAINING
from .windows import WINDOWS
from .wiring import WIRING

# Every design has a link, and so gets those of the link's cases that its ports allow.
_LINK = (
    *DELIVERY,
    *WIRING,
    *FAULTS,
    *RECEIVER,
    *PACE,
    *WINDOWS,
    *TIMERS,
    *REACH,
    *TRAINING,
    *SYNC,
    *EPOCHS,
    *STRANGERS,
)
CASES = {case.name: case for case in (_LINK[0], *BENCHES, *_LINK[1:])}
FIRST_CASE = _LINK[0].name


def cases_for(design: Design) -> list[Case]:
    return [case for case in CASES.values() if design.kind in case.kinds]
