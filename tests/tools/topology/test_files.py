"""Machines from users' files, and the examples and tables of docs/reference/topologies.md."""

import re
import textwrap
from itertools import permutations
from pathlib import Path

import pytest

from nvbrick_tools.errors import ToolError
from nvbrick_tools.topology import BUILT_INS, GENERATIONS, Routes, load, write_toml
from nvbrick_tools.topology.report import describe

PAGE = (Path(__file__).parents[3] / "docs/reference/topologies.md").read_text()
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


def test_a_built_in_that_hides_a_file_says_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dgx1").write_text(DUMP)
    assert "write ./dgx1 for that" in load("dgx1").notes[0]
    assert (load("dgx1").gpus, load("./dgx1").gpus) == (8, 4)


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
        ("format = 1", "format =\xa01", r"not valid TOML.*'format =\\xa01'"),
        ("format = 1", "```toml\nformat = 1", "not valid TOML.*'```toml'"),
        ("gpus = 4", 'gpus = "4"', "gpus must be a whole number .*, without quotes, not '4'"),
        ("gpus = 4", "gpus = 0x" + "f" * 5000, "gpus must be a whole number .* a huge value"),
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
    ids=lambda text: text[:20],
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
    ("line", "gpus", "cell", "generation", "switches"),
    [
        ("GPU 0: NVIDIA B200 (UUID: GPU-a100b200)", 8, "NV18", 5, 2),
        ("| 0  NVIDIA B300 SXM6 AC  On |", 8, "NV18", 5, 2),
        ("GPU 0,1,2,3: NVIDIA GB200", 4, "NV18", 5, 18),
        ("GPU 0,1: NVIDIA GB300", 2, "NV18", 5, 18),
        ("8xH200", 8, "NV18", 4, 4),
        ("NVIDIA H800", 8, "NV8", 4, 8),
        ("NVIDIA H100 NVL", 2, "NV12", 4, 0),
        ("me@b200-login:~$ nvidia-smi -L\nGPU 0: NVIDIA H20", 8, "NV18", 4, 4),
        ("NVIDIA A800-SXM4-80GB", 8, "NV8", 3, 8),
        ("NVIDIA RTX A6000", 2, "NV4", 3, 0),
        ("NVIDIA GeForce RTX 3090", 2, "NV4", 3, 0),
        ("GeForce RTX 2080 Ti", 2, "NV2", 2, 0),
        ("Tesla V100-SXM3-32GB", 4, "NV6", 2, 6),
        ("GPU 0: GeForce RTX 2080\nGPU 1: Tesla V100", 2, "NV6", 2, 0),
        ("Tesla P100-SXM2-16GB", 2, "NV3", 1, 0),
        ("NVIDIA A100-PCIE-40GB", 2, "PHB", 3, 0),
    ],
)
def test_a_gpus_name_gives_the_generation(read, line, gpus, cell, generation, switches):
    machine = read(f"{line}\n{uniform(gpus, cell)}")
    assert (machine.generation.number, machine.switches) == (generation, switches)
    assert any("since the text names" in note for note in machine.notes)


def test_four_gb200s_are_a_tray_of_nvl72(read):
    assert read(f"NVIDIA GB200\n{uniform(4, 'NV18')}").links == load("nvl72").links[:72]


def test_a_name_yields_to_the_option_and_to_the_matrix(read):
    assert read(f"NVIDIA B200\n{uniform(8, 'NV18')}", generation=4).generation.number == 4
    machine = read(f"Tesla V100\n{uniform(8, 'NV18')}")
    assert machine.generation.number == 4
    assert "The text names V100, which cannot have these links." in machine.notes


def test_a_gpu_with_slower_links_than_its_generation_is_pointed_out(read):
    assert "14.06 GB/s" in " ".join(read(f"GeForce RTX 3090\n{uniform(2, 'NV4')}").notes)


@pytest.mark.parametrize("shown", [lambda own, _: own, min], ids=["own count", "lesser count"])
@pytest.mark.parametrize(
    ("title", "live", "switches", "down"),
    [
        ("GB200", [18, 17, 18, 16], 18, "GPU1 to SW17; GPU3 to SW16, SW17"),
        ("GB200", [17, 17, 16, 16], 18, "GPU0, GPU1 to SW17; GPU2, GPU3 to SW16, SW17"),
        ("", [12] * 7 + [9], 6, "GPU7 to SW4, SW5, SW5"),
        ("H100", [17] * 8, 4, "GPU6, GPU7 to SW3"),
        ("", [6] * 15 + [5], 12, "GPU15 to SW11"),
    ],
)
def test_a_switched_machine_may_have_links_down(read, shown, title, live, switches, down):
    rows = (
        " ".join("X" if a == b else f"NV{shown(own, far)}" for b, far in enumerate(live))
        for a, own in enumerate(live)
    )
    machine = read(f"{title}\n{matrix(*rows)}")
    assert ([machine.ports(gpu) for gpu in machine.nodes], machine.switches) == (live, switches)
    assert any(f"{down}." in note and "are down" in note for note in machine.notes)
    assert len(Routes(machine).paths(machine.nodes[0], machine.nodes[-1])) == live[-1]


P2P = " \tGPU0\tGPU1\t\n GPU0\tX\tCNS\t\n GPU1\tOK\tX\t\n"


@pytest.mark.parametrize("other", [P2P, "\tNVMe0\tNVMe1\nGPU0\tSYS\tPHB\nGPU1\tPHB\tSYS\n"])
def test_other_tables_of_nvidia_smi_are_ignored(read, other):
    pair = matrix("X PHB 0-7", "PHB X 0-7")
    assert read(pair + other) == read(other + pair) == read(pair)
    assert read(matrix("X 0-7") + "\tGPU0\nGPU0\tX\n").gpus == 1


def wide_row(gpu):
    peers = ["X" if peer == gpu else "NV12" for peer in range(8)]
    cards = ["PIX" if n == gpu // 2 else "NODE" if n // 2 == gpu // 4 else "SYS" for n in range(4)]
    return "\t".join([f"GPU{gpu}", *peers, *cards, ("16-31", "112-127")[gpu // 4], "0", "N/A\n"])


WIDE = "".join(
    [
        *(f"\tGPU{n}" for n in range(8)),
        "\tNIC0\tNIC1\tNIC2\tNIC3\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\n",
        *map(wide_row, range(8)),
        "NIC0\tPIX\tPIX\tNODE\tNODE\tSYS\tSYS\tSYS\tSYS\tX\tNODE\tSYS\tSYS\n",
    ]
).expandtabs()


def hard_wrapped(text, width):
    lines = text.splitlines()
    return "\n".join(line[at : at + width] for line in lines for at in range(0, len(line), width))


def word_wrapped(text, width):
    return "\n".join(
        textwrap.fill(line, width, break_on_hyphens=False) for line in text.split("\n")
    )


@pytest.mark.parametrize("wrap", [hard_wrapped, word_wrapped])
def test_a_wrapped_dump_is_read_whole_or_refused_as_wrapped(read, wrap):
    whole = read(WIDE)
    assert whole.pcie.places == tuple((gpu // 4, gpu // 2) for gpu in range(8))
    refused = []
    for width in range(30, 130):
        try:
            assert read(wrap(WIDE, width)) == whole, width
        except ToolError as error:
            assert "is wrapped in or just after its affinity" in str(error)
            refused.append(width)
    assert len(refused) < 40 and not {80, 100} & set(refused)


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
        (matrix("X NV12 NV11", "NV12 X NV12", "NV11 NV12 X"), {}, "column GPU2 has NV11"),
        (matrix("X NV18 NV17", "NV18 X NV18", "NV18 NV18 X"), {}, "not symmetric"),
        (matrix("X NV18", "NV17 X"), {"switched": False}, "not symmetric"),
        (P2P, {}, "looks like .* -p2p; give the output of nvidia-smi topo -m"),
        ("GPU 0: A100 (UUID: GPU-1)\n\t Link 0: 25 GB/s", {}, "give the output of nvidia-smi topo"),
        ("GPU 0: A100\nGPU 1: A100\n", {}, "give the output of nvidia-smi topo -m"),
        (
            each_line("node7: {}\n")(hard_wrapped(WIDE, 88).replace("\n", " NIC3\n", 1)),
            {},
            "cut short or wrapped",
        ),
        (matrix("X NV1 SYS", "NV1 X NV1", "SYS NV1 X"), {"switched": True}, "GPU2 has no NVLink"),
        (uniform(129, "SYS"), {}, "over the limit of 128"),
        (DUMP.encode("utf-16"), {}, "not UTF-8 text, since it has a NUL"),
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
