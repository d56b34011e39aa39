from nvbrick_model import Wiring
from nvbrick_model.scrambler import is_keystream, keystream


def of(events, end, *kinds):
    return [event for event in events if event.end == end and event.kind in kinds]


def test_events_tell_the_story_and_one_ends_ports_are_enough(make_link, lanes):
    together, alone = [], []
    skew = (*[3] * (lanes - 1), 40)
    wiring = Wiring(lanes, delay=20, skew=skew, reverse=True, invert=1)
    link = make_link(lanes, wiring, on_event=together.append)
    link.watch_each_end(on_event=alone.append).train()
    packets = link.send(link.a, 5, flits=4)
    link.run(6)
    link.ab.flip(1)
    link.drain()
    link.a.retrain()
    link.run(100)

    for events in (together, alone):
        assert [event.detail for event in of(events, "a", "training", "restart")] == [
            "SEEKING, epoch NEW",
            "LOCKED, epoch PAIRED",
            "READY, epoch PAIRED",
            "started",
            "up",
            "from UP",
            "SEEKING, epoch RUNNING",
        ]
        order, spread = ("reversed", 37) if lanes > 1 else ("in order", 0)
        assert of(events, "b", "lanes")[0].detail == f"{order}, polarity 0x01, skew {spread} bits"
        assert [event.packet for event in of(events, "a", "packet")] == packets
        assert [event.packet for event in of(events, "b", "received")] == packets
        assert [event.number for event in of(events, "a", "replay")] == [1, 2, 3, 4]
        assert [event.kind for event in of(events, "b", "error", "nak")[:2]] == ["error", "nak"]
        assert len(of(events, "a", "run")) == link.monitor.a.runs > 1
        tag, echo = f"tag 0x{link.a.tag:08X}", f"echo 0x{link.b.tag & 0xFFFF:04X}"
        first, *later = (event.detail for event in of(events, "a", "tag"))
        assert (first, set(later)) == (f"{tag}, no echo", {f"{tag}, {echo}"})


def test_a_lone_end_is_not_blamed_for_a_start_that_the_cable_damaged(make_link, lanes):
    events = []
    link = make_link(lanes).watch_each_end(on_event=events.append)
    link.run_until(lambda: of(events, "b", "training")[2:])
    while not link.a.link_up:  # an error in every word, where it hides the keystream
        link.ba.flip(link.b._trainer._tx_keys is not None)
        link.run(1)
    packets = link.send(link.b, 3)
    link.drain()
    assert [event.packet for event in of(events, "a", "received")] == packets
    assert not of(events, "a", "violation")


def test_the_keystream_is_known_by_any_stretch_of_it():
    keys = keystream()
    _, second, third = next(keys), next(keys), next(keys)
    resumed = keystream(second)
    assert (next(resumed), next(resumed)) == (second, third)
    assert is_keystream(second, 83)
    assert not is_keystream(0, 83)
    assert not any(is_keystream(second ^ 1 << bit, 83) for bit in range(83))
