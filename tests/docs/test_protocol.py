"""The protocol's worked examples, against the golden model, the vectors and the Verilog."""

import re
from dataclasses import replace
from pathlib import Path

from nvbrick_model import EndMonitor, Packet, Partner
from nvbrick_model.flit import Header
from nvbrick_model.training import Message
from nvbrick_model.transaction import Credits, Kind, Request, encode
from nvbrick_model.transaction.fields import Fields
from nvbrick_model.vectors import known_answers
from nvbrick_tools.batch import EndpointPair, Library, Pair

PAGE = (Path(__file__).parents[2] / "docs/protocol.md").read_text()
FRAME, TRANSACTION = (
    PAGE.partition(f"### A {name} in hex")[2].partition("\n#")[0]
    for name in ("training frame", "transaction")
)

ROW = [int(word.replace(" ", ""), 16) for word in re.findall(r"(?: [0-9A-F]{4}){8}", FRAME)]
WORDS = ROW + 3 * [ROW[-1], *ROW[1:]]

ADDRESS = int(re.search(r"address `(\w+)`", TRANSACTION)[1], 16)
DATA = bytes(range(32))
HEADER, *PAYLOAD = (int(flit, 16) for flit in re.findall(r"0x\w{32}", TRANSACTION))
PACKET = Packet(Header.unpack(HEADER).transaction, tuple(PAYLOAD))


def first_frame(words):
    first = next(cycle for cycle, word in enumerate(words) if word)
    return words[first : first + 32]


def test_the_training_frame_is_the_models_and_the_vectors():
    partner = Partner()
    assert first_frame([partner.step(0) for _ in range(100)]) == WORDS
    assert [int(word, 16) for word in known_answers()["tagged"]["training"][0]["words"]] == WORDS
    assert f"`0x{Message(lanes=8, lane=3, window=24, identify=1).pack():08X}`" in FRAME


def test_the_training_frame_is_the_verilogs(library, seed):
    pair, words = Pair(library(), seed), []
    for _ in range(100):
        pair.run(1)
        words.append(pair.a.ports["phy_tx"])
    assert first_frame(words) == WORDS


def test_the_transaction_is_the_models():
    data = tuple(int.from_bytes(DATA[at : at + 16], "little") for at in (0, 16))
    request = Request(Kind.WRITE, ADDRESS, beats=2, data=data, tag=5)
    assert encode(request, credits=Credits(3, 17)) == PACKET
    assert Header(PACKET.transaction, length=4, number=9, ack=6).seal() == HEADER


def test_the_transactions_fields_add_up():
    rows = re.findall(r"^\| `(\w+)` \| (\d+) \| `(\w+)`", TRANSACTION, flags=re.MULTILINE)
    for name, value, placed in rows:
        assert Fields(**{"kind": 0, name: int(value)}).pack() == int(placed, 16), name
    assert sum(int(placed, 16) for _, _, placed in rows) == PACKET.transaction
    assert f"| all | | `0x{PACKET.transaction:021X}`" in TRANSACTION


def test_the_transaction_is_the_verilogs_but_for_its_tag_and_credits(endpoint_text, seed):
    ends, events = EndpointPair(Library(endpoint_text(), "nvbrick_endpoint"), seed), []
    monitor = EndMonitor(on_event=events.append)
    ends.a.managers[0].write(ADDRESS, DATA)
    for _ in range(2500):
        ends.run(1)
        monitor.sends(ends.a.chip["phy_tx"])
        monitor.receives(ends.a.chip["phy_rx"])
    (sent,) = (event.packet for event in events if event.kind == "packet" and event.packet.payload)
    fields = replace(Fields.unpack(sent.transaction), tag=5, request_credits=3, response_credits=17)
    assert Packet(fields.pack(), sent.payload) == PACKET
