"""Which level of a user's reset signal is the active one."""

import re

LEVELS = {"low": 0, "high": 1}
ACTIVE_LOW_NAMES = ("aresetn", "resetn", "rst_n", "rstn", "reset_n")


def reset_level(name: str, active: str | None) -> int:
    """`active` is a key of `LEVELS`, or None to go by `name`, which may have scopes or a prefix."""
    if active:
        return LEVELS[active]
    return 0 if re.search(rf"(?i)(^|[._/])({'|'.join(ACTIVE_LOW_NAMES)})$", name) else 1
