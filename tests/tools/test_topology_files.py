"""Machines from users' files, and the examples and tables of docs/topologies.md."""

import re
from itertools import permutations
from pathlib import Path

import pytest

from nvbrick_tools.errors import ToolError
from nvbrick_tools.topology import BUILT_INS, GENERATIONS, Routes, load, write_toml
from nvbrick_tools.topology.report import describe

PAGE = (Path(__file__).parents[2] / "docs/topologies.md").read_text()
TOML, DUMP, PYTHON = (
    re.search(f"```{kind}\n(.*?)```", PAGE, re.DOTALL)[1] for kind in ("toml", "text", "python")
)


def table(heading):
    body = PAGE[PAGE.index(heading) :].split("\n\n")[0].splitlines()[2:]
    return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in body]


def matrix(*rows):
    header = "".join(f"\tGPU{i}" for i in range(len(rows))) + "\tCPU Affinity\tGPU NUMA ID\n"
    return header + "".join(f"GPU{i}\t{row}\n".replace(" ", "\t") for i, row in enumerate(rows))


def uniform(gpus, cell):
    return matrix(*(" ".join([cell] * i + ["X"] + [cell] * (gpus - 1 - i)) for i in range(gpus)))


@pytest.fixture
def read(tmp_path):
    def read(text, **overrides):
        (tmp_path / "mine").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(tmp_path / "mine", **overrides)

    return read


def test_the_documented_generations_and_built_ins_are_the_real_ones():
    assert table("| Generation | GPU |") == [
        [
            f"{n}",
            g.gpu,
            f"{g.lanes} x {g.lane_gbit_s}",
            *(f"{x:g}" for x in (g.links, g.link_gb_s, g.flit_ghz)),
        ]
        for n, g in GENERATIONS.items()
    ]
    assert [row[:5] for row in table("| Name | Generation |")] == [
        [m.name, *map(str, (m.generation.number, m.gpus, m.switches, len(m.links)))]
        for m in map(load, BUILT_INS)
    ]


def test_the_documented_examples_load(read):
    machine = read(TOML)
    assert (machine.name, len(machine.links), machine.cpus) == ("two trays", 33, 1)
    assert machine.pcie.places == ((0, 0), (0, 0), (1,), (1,))
    assert read(DUMP).links == load("hgx-a100-4").links
    assert read(DUMP).pcie == machine.pcie
    exec(PYTHON)


@pytest.mark.parametrize("name", BUILT_INS)
def test_toml_keeps_everything(read, name):
    assert read(write_toml(load(name))) == load(name)


def test_toml_keeps_awkward_text(read):
    machine = read(TOML.replace('"two trays"', "'\"a\\b\" \U0001f469\u200d\U0001f52c'"))
    assert machine.name == '"a\\b" \U0001f469\u200d\U0001f52c'
    assert read("\ufeff" + write_toml(machine).replace("\n", "\r\n")) == machine


def test_a_range_linked_to_itself_is_a_mesh(read):
    text = (
        'format = 1\ngeneration = 4\ngpus = 4\n[[links]]\na = "gpu0..3"\nb = "0..gpu3"\ncount = 6'
    )
    assert read(text).links == load("hgx-h100-4").links


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 1", "format = 2\nracks = 2", "format 2 is newer"),
        ("format = 1", "", "format is missing"),
        ("switches", "swiches", "unknown key 'swiches'; did you mean switches"),
        ("count", "cuont", "entry 1 of links: unknown key 'cuont'; did you mean count"),
        ("[pcie]", "[pcie]\nnotes = []", "notes belongs at the top"),
        ("gpus = 4", "gpus = true", "gpus must be a whole number"),
        ("gpus = 4", "gpus = 128", "129 GPUs and CPUs are over the limit of 128"),
        ("gpus = 4", "gpus = ", "not valid TOML.*line 4"),
        ("count = 4", "count = 6", r"GPU0 has 13 links, but a GPU of generation 3 \(A100\) has 12"),
        ("count = 4", "count = 1_000_000_000", "count must be"),
        ('"gpu0", b = "cpu0"', '"sw0", b = "sw1", count = 113', "SW0 has 129 links"),
        ('b = "cpu0"', 'b = "gpu0"', "entry 2 of links: GPU0 is linked to itself"),
        ("sw0..1", "sw0..2", "has no SW2"),
        ("sw0..1", "sw1..0", "not a range"),
        ('"cpu1", "cpu1"', '"cpu1"', "each of 4 GPUs, and has 3"),
        ('"cpu1", "cpu1"', '"cpu1", "cpu1/pcie0"', "GPU3's place gives pcie0 a second parent"),
        ("[pcie]", "[pcie]\ngb_s = nan", "gb_s must be"),
        ("two trays", r"\u001b[2J", "name must be printable"),
    ],
)
def test_bad_toml_is_refused_with_the_place(read, old, new, cause):
    with pytest.raises(ToolError, match=f"mine: .*{cause}"):
        read(TOML.replace(old, new))


def each_line(form):
    return lambda text: "".join(form.format(line) for line in text.splitlines())


PASTES = {
    "tabs": lambda text: re.sub(" {2,}", "\t", text),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "underlined": lambda text: text.replace("  GPU0", "\x1b[4mGPU0").replace("y\n", "y\x1b[0m\n"),
    "escapes lost": lambda text: text.replace("NV4", "[1mNV4^[[0m"),
    "run together": lambda text: re.sub(r"(GPU\d) +(?=GPU|NIC)", r"\1", text),
    "title": lambda text: f"GPU1 and GPU3 are slow\nme@gpu07:~{text}GPU2 is fine\n  X = Self\n",
    "fenced": lambda text: f"```console\n{text}```\n",
    "quoted": each_line("> {}\n\n"),
    "in quotes": each_line('"{}"\n'),
    "logged": each_line("12:00:01 gpu07: {}\n"),
    "table": lambda text: each_line("| {} |\n")(re.sub(" {2,}", " | ", text)),
    "web page": lambda text: text.replace(" ", "\xa0"),
    "old driver": lambda text: text.replace("SYS", "SOC").replace("NIC0", "mlx5_0"),
}


@pytest.mark.parametrize("paste", PASTES)
def test_a_dump_is_read_however_it_was_pasted(read, paste):
    assert read(PASTES[paste](DUMP)) == read(DUMP)


@pytest.mark.parametrize("row", table("| GPUs | Every pair |"), ids=lambda row: "x".join(row[:2]))
def test_the_documented_guesses(read, row):
    machine = read(uniform(int(row[0]), row[1]).replace("\tGPU", "GPU"))
    assert [machine.generation.number, machine.switches, len(machine.links)] == [
        *map(int, row[2:5])
    ]
    assert f"NV{len(Routes(machine).paths(machine.nodes[0], machine.nodes[-1]))}" == row[1]
    assert any(f"Assumed: generation {row[2]}" in note for note in machine.notes)


@pytest.mark.parametrize(
    "name", ["dgx1", "dgx1v", "hgx-a100-8", "hgx-h100-4", "hgx-h100-8", "pcie"]
)
def test_the_printed_matrix_of_a_known_machine_gives_that_machine(read, name):
    known = load(name)
    machine = read(describe(Routes(known)))
    assert (machine.generation, machine.links) == (known.generation, known.links)


def test_guesses_can_be_overridden(read):
    assert "ambiguous" in read(uniform(2, "NV12")).notes[0]
    assert read(uniform(2, "NV12"), switched=True).switches == 6
    assert read(uniform(8, "NV18"), generation=5).links == load("hgx-b200-8").links
    assert read(uniform(4, "NV6"), generation=2).switches == 6


def test_gpus_need_no_nvlink(read):
    assert (read(matrix("X 0-7")).gpus, read(matrix("X 0-7")).links) == (1, ())
    machine = read(matrix("X SYS SYS", "SYS X NV3", "SYS NV3 X"))
    assert [machine.ports(gpu) for gpu in machine.nodes] == [0, 3, 3]
    assert machine.generation.gpu == "V100"


def test_the_pcie_tree_gives_back_its_labels(read):
    rows = ["X PIX PXB PHB SYS", "PIX X PXB PHB SYS", "PXB PXB X PHB SYS"]
    rows += ["PHB PHB PHB X SYS", "SYS SYS SYS SYS X"]
    machine = read(matrix(*rows))
    for a, b in permutations(machine.nodes, 2):
        assert machine.pcie.relation(a, b) == rows[a.index].split()[b.index]


def test_affinity_parts_cpus_that_nvlink_hides(read):
    assert read(matrix("X NV2 0-7,16-23", "NV2 X 8-15,24-31")).pcie.places == ((0,), (1,))
    assert read(matrix("X NV2 0-7", "NV2 X 0-7")).pcie.places == ((0,), (0,))


@pytest.mark.parametrize(
    ("text", "overrides", "cause"),
    [
        (matrix("X NV2", "NV1 X"), {}, r"row GPU0, column GPU1 \(line 2\) is NV2, but row GPU1"),
        (matrix("X NV2", "NV2"), {}, "line 3: row GPU1 is cut short.*column GPU1"),
        (DUMP[: DUMP.index("\nGPU3")], {}, "a column GPU3, but no such row"),
        (matrix("X OK", "OK X"), {}, "row GPU0, column GPU1: 'OK' is not"),
        (matrix("NV1 X", "X NV1"), {}, "column GPU0 is NV1, but X marks the diagonal"),
        (matrix("X NV1 NV1", "NV1 X NV1"), {}, "more GPU cells than the header's 2"),
        (DUMP.replace("PIX", "P1X", 1), {}, "line 3: row GPU0 has 4 readable cells"),
        (DUMP + DUMP, {}, "line 10: a second row for GPU0"),
        ("GPU0 X NV1\nGPU1 NV1 X", {}, "header .* is missing"),
        (uniform(2, "NV19"), {}, "GPU0 has 19 links"),
        (uniform(4, "NV4"), {"generation": 1}, "GPU0 has 12 links.*has 4; .*--switched"),
        (uniform(8, "NV12"), {"switched": False}, "GPU0 has 84 links"),
        (uniform(8, "NV18"), {"generation": 3}, "GPU0 has 18 links"),
        (matrix("X NV12 NV11", "NV12 X NV11", "NV11 NV11 X"), {}, "column GPU2 has NV11"),
        (matrix("X NV1 SYS", "NV1 X NV1", "SYS NV1 X"), {"switched": True}, "GPU2 has no NVLink"),
        (uniform(129, "SYS"), {}, "over the limit of 128"),
        (DUMP.encode("utf-16"), {}, "not UTF-8"),
        (b" " * (3 << 20), {}, "over the limit of 2 MiB"),
        ("\n", {}, "empty"),
        ("nvidia-smi: command not found", {}, "neither the matrix"),
        (TOML, {"switched": False}, "this machine has switches"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_dump_is_refused_with_the_place(read, text, overrides, cause):
    with pytest.raises(ToolError, match=cause):
        read(text, **overrides)
