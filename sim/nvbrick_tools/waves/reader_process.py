"""The program that runs pywellen for `reader.py`. It imports nothing of ours, to start quickly.

It takes a request on standard input, and answers with a series of (kind, content) messages.
"""

import marshal
import os
import resource
import signal
import sys
from typing import Any

import pywellen  # type: ignore[import-untyped]

BATCH = 1024


def main() -> None:
    path, names, patience = marshal.load(sys.stdin.buffer)
    # pywellen prints its warnings on standard output.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    changes: list[tuple[int, str, int | str]] = []

    def wind_watchdog() -> None:
        # It counts processor time, so a slow disk or a busy machine is no hang.
        signal.setitimer(signal.ITIMER_PROF, patience)

    def answer(kind: str, content: Any) -> None:
        marshal.dump(marshal.dumps((kind, content)), answers)
        answers.flush()
        wind_watchdog()

    def on_change(time: int, net: object, value: Any) -> None:
        changes.append((time, str(net), value if isinstance(value, int | str) else "x"))
        if len(changes) == BATCH:
            answer("changes", changes)
            changes.clear()

    wind_watchdog()
    try:
        waves = pywellen.Waveform(path, multi_threaded=False, stream_only=True)
        variables = {v.full_name: v for v in waves.all_vars() if v.bitwidth}
        if names is None:
            signals = [(name, v.bitwidth, str(v.signal_ref)) for name, v in variables.items()]
            scale = waves.timescale
            answer("header", (signals, scale and (scale.factor, scale.unit.to_exponent())))
        else:
            try:
                waves.stream_changes(on_change, [variables[name] for name in names])
            finally:
                answer("changes", changes)
    except RuntimeError as error:
        answer("error", str(error))


if __name__ == "__main__":
    main()
