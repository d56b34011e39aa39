"""The built-in machines, their PCIe trees, and routes."""

from collections import Counter
from itertools import combinations, pairwise, permutations

import pytest

from nvbrick_tools.errors import ToolError
from nvbrick_tools.topology import BUILT_INS, Device, Routes, load
from nvbrick_tools.topology.toml_file import read_toml

GPU = [Device("gpu", index) for index in range(72)]


def wired(gpus, switches, *links):
    entries = ", ".join(f'{{a = "{a}", b = "{b}", count = {count}}}' for a, b, count in links)
    text = f"format = 1\ngeneration = 4\ngpus = {gpus}\nswitches = {switches}\nlinks = [{entries}]"
    return read_toml(text, "mine")


def ring(size):
    links = [(f"gpu{i}", f"sw{i}", 1) for i in range(size)]
    return wired(size, size, *links, *((f"sw{i}", f"sw{(i + 1) % size}", 1) for i in range(size)))


def two_levels():
    leaves = ("gpu0..1", "sw0", 2), ("gpu2..3", "sw1", 2)
    return wired(4, 6, *leaves, ("sw0..1", "sw2..5", 1))


@pytest.mark.parametrize("name", sorted(BUILT_INS.keys() - {"pcie"}))
def test_a_built_in_uses_every_link_of_every_gpu_once(name):
    machine = load(name)
    assert {machine.ports(gpu) for gpu in GPU[: machine.gpus]} == {machine.generation.links}
    ends = [end for k in machine.links for end in ((k.a, k.a_port), (k.b, k.b_port))]
    assert sorted(ends) == [(d, port) for d in machine.devices for port in range(machine.ports(d))]
    assert [link.number for link in machine.links] == list(range(len(machine.links)))


def test_gpus_do_not_forward_in_the_cube_mesh():
    routes = Routes(load("DGX_1V"))
    assert [len(routes.paths(GPU[0], gpu)) for gpu in GPU[:8]] == [0, 1, 1, 2, 2, 0, 0, 0]
    assert [len(routes.paths(GPU[6], gpu)) for gpu in GPU[:8]] == [0, 0, 1, 0, 1, 2, 0, 2]


def test_devices_and_links_are_found_by_name():
    machine = load("power8")
    assert [machine.node_id(machine.device(text)) for text in ("3", "GPU2", "cpu1")] == [3, 2, 5]
    assert sorted(machine.devices) == [*GPU[:4], Device("cpu", 0), Device("cpu", 1)]
    found = load("hgx-a100-8").find_links("7, sw2-gpu1")
    assert [link.number for link in found] == [7, 16]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("16", "no link 16: it has links 0 to 15"),
        ("0-5", "GPU0 is linked to GPU1, GPU2, GPU3, GPU4"),
        ("0-8", "no GPU8: it has GPU0 to GPU7"),
        ("0-cpu0", "no CPU on NVLink"),
        ("0-nic0", "'nic0' is not a device"),
        ("-1", "not a link's number"),
    ],
)
def test_a_link_that_is_not_there_is_refused(text, cause):
    with pytest.raises(ToolError, match=cause):
        load("dgx1").find_links(text)


def test_pcie_paths_turn_at_the_nearest_shared_point():
    path = load("pcie").pcie.path
    assert [s.name for s in path(GPU[0], GPU[1])] == ["GPU0>PCIE0", "PCIE0>GPU1"]
    assert [s.gb_s for s in path(GPU[0], GPU[2])] == [16] * 4
    assert [s.gb_s for s in path(GPU[0], GPU[7])] == [16, 16, 19.2, 16, 16]
    assert len(path(GPU[0], Device("cpu", 1))) == 3
    assert [s.name for s in set(path(GPU[0], GPU[4])) & set(path(GPU[2], GPU[6]))] == [
        "QPI CPU0>CPU1"
    ]
    assert not set(path(GPU[0], GPU[7])) & set(path(GPU[7], GPU[0]))
    assert load("pcie", generation=3).pcie.path(GPU[0], GPU[1])[0].gb_s == 32


@pytest.mark.parametrize("name", ["hgx-a100-8", "hgx-h100-8", "hgx-b200-8", "nvl72"])
def test_a_permutation_fills_every_link_once(name, rng):
    machine = load(name)
    routes, order = Routes(machine), rng.sample(machine.nodes, machine.gpus)
    flows = zip(order, order[1:] + order[:1], strict=True)
    hops = Counter(hop for flow in flows for path in routes.paths(*flow) for hop in path)
    assert (len(hops), max(hops.values())) == (2 * len(machine.links), 1)


@pytest.mark.parametrize("machine", [load("hgx-h100-8"), two_levels()], ids=["board", "two levels"])
def test_paths_follow_the_tables_around_failed_links(machine, rng):
    failed = {0, rng.randrange(len(machine.links))}
    routes = Routes(machine, failed)
    tables = {switch: routes.table(switch) for switch in machine.devices[machine.gpus :]}
    for src, dst in permutations(machine.nodes, 2):
        numbers = []
        for path in routes.paths(src, dst):
            assert (path[0].source, path[-1].target) == (src, dst)
            for into, out in pairwise(path):
                assert out.source == into.target
                assert tables[out.source][into.target_port, dst] == out.source_port
            numbers += [hop.link.number for hop in path]
        assert len(set(numbers) - failed) == len(numbers)
    for switch, table in tables.items():
        assert not {machine.links_of(switch)[port].number for port in table.values()} & failed


def test_a_failed_link_costs_only_its_own_gpu_one_path():
    routes = Routes(load("hgx-h100-8"), failed=[5])
    for a, b in permutations(GPU[:8], 2):
        assert len(routes.paths(a, b)) == (17 if GPU[0] in (a, b) else 18)
    assert Routes(load("dgx1"), failed=[0]).paths(GPU[0], GPU[1]) == []


def test_counts_and_loads_agree_with_the_paths(rng):
    machine = two_levels()
    routes = Routes(machine, failed=[rng.randrange(len(machine.links))])
    amounts = {pair: rng.randint(1, 99) for pair in permutations(machine.nodes, 2)}
    loads = Counter()
    for pair, amount in amounts.items():
        paths = routes.paths(*pair)
        assert (routes.count(*pair), routes.longest(*pair)) == (len(paths), max(map(len, paths)))
        loads.update({hop: amount / len(paths) for path in paths for hop in path})
    assert routes.spread(amounts) == pytest.approx(dict(loads))


def test_links_between_switches_are_shared_out():
    routes = Routes(two_levels())
    assert [len(path) for path in routes.paths(GPU[0], GPU[1])] == [2, 2]
    paths = routes.paths(GPU[0], GPU[2]) + routes.paths(GPU[1], GPU[3])
    assert len({hop for path in paths for hop in path}) == 16


def test_routes_that_could_deadlock_are_refused_with_the_cycle():
    either_way = "SW1 > SW2 > SW3 > SW4|SW4 > SW3 > SW2 > SW1"
    with pytest.raises(ToolError, match=f"deadlock.* SW0 > ({either_way}) > SW0 "):
        Routes(ring(5))
    # Cycles in the wiring alone are harmless.
    for routes in Routes(ring(5), failed=[5]), Routes(ring(3)):
        assert all(routes.paths(*pair) for pair in combinations(routes.topology.nodes, 2))
