import re
from collections import Counter
from dataclasses import replace
from math import factorial
from pathlib import Path
from statistics import fmean

import pytest
import scipy.optimize

from nvbrick_tools import cli
from nvbrick_tools.batch import Store
from nvbrick_tools.system import Job, estimate, run_rtl
from nvbrick_tools.system.latencies import LOCK_CYCLES
from nvbrick_tools.system.rings import find_rings
from nvbrick_tools.system.summary import fields, summary_lines
from nvbrick_tools.topology import BUILT_INS, GENERATIONS, Routes, load
from nvbrick_tools.topology.toml_file import read_toml

long = pytest.mark.long
GUIDE = Path(__file__).parents[3] / "docs/guides/system.md"


def test_a_dgx1_copy_lies_between_the_measurement_and_the_wire(system):
    # Some data resembles a mark, and costs a cycle more (F5).
    found = system("dgx1", "--workload copy --size 4MiB --seed 1")
    assert (found["engine"], found["devices"], found["cycles"]) == (
        "rtl",
        ["GPU0", "GPU1"],
        278_988,
    )
    assert 17.76 <= found["bandwidth_gb_s"] <= 18.83
    assert found["bandwidth_gb_s"] * 1e9 * found["time_s"] == pytest.approx(4 << 20)
    assert [link["link"] for link in found["links"] if link["use"]] == [0]
    assert found["counters"] == {"replays": 0, "recoveries": 0, "crc_errors": 0}


def test_a_dgx1_all_reduce_uses_every_link_both_ways_as_the_readme_shows():
    topology = load("dgx1")
    job = Job.on(Routes(topology), "all-reduce", 4 << 20)
    outcome = run_rtl(job)
    assert "\n".join(summary_lines(outcome, each_link=False)) in GUIDE.read_text()
    found = fields(outcome)
    assert found["cycles"] == 122_782 and 37.66 <= found["bandwidth_gb_s"] <= 75.3
    assert found["bandwidth_gb_s"] * 1e9 * found["time_s"] == pytest.approx((4 << 20) * 2 * 7 / 8)
    assert min(end["use"] for link in found["links"] for end in link["ends"]) > 0.99
    assert estimate(job).cycles == pytest.approx(outcome.cycles, rel=0.03)


@pytest.mark.parametrize(
    ("machine", "options"),
    [
        ("dgx1", "--workload copy --size 1MiB --ber 1e-6"),
        ("dgx1", "--workload all-reduce --size 1MiB --gpus 0-3"),
        ("dgx1", "--workload all-reduce --size 1MiB --fail-link 0-1"),
        ("dgx1", "--workload all-to-all --size 1000001 --gpus 4,5,6"),
        ("dgx1", "--workload atomics --size 32 --operations 8"),
        ("s822lc", "--workload copy --size 1MiB --gpus cpu0,1"),
        ("uneven", "--workload all-reduce --size 1MiB"),
        ("uneven", "--workload all-to-all --size 1MiB"),
        ("planes", "--workload copy --size 1MiB --fail-link gpu1-sw2"),
        ("trunks", "--workload all-reduce --size 2MiB"),
        ("planes", "--workload all-reduce --size 2MiB"),
        ("planes", "--workload all-to-all --size 2MiB"),
        *(
            pytest.param(machine, f"--workload {workload} --size 8MiB", marks=long)
            for machine in ("dgx1v", "power8", "hgx-a100-4", "hgx-h100-4", "hgx-a100-8")
            for workload in ("copy", "all-reduce", "all-to-all")
            if (machine, workload) != ("dgx1v", "all-to-all")
        ),
    ],
)
def test_the_estimate_is_within_three_percent_of_the_hardware(system, machine, options):
    found, guess = (system(machine, f"{options} --engine {e}") for e in ("rtl", "estimate"))
    assert (found["engine"], found["data_checked"], guess["engine"]) == ("rtl", True, "estimate")
    assert guess["bandwidth_gb_s"] == pytest.approx(found["bandwidth_gb_s"], rel=0.03)
    uses = [[link["use"] for link in one["links"]] for one in (found, guess)]
    assert uses[1] == pytest.approx(uses[0], abs=0.05)


@pytest.mark.parametrize(
    ("machine", "workload", "ber"), [("dgx1", "all-reduce", 1e-5), ("planes", "all-to-all", 1e-5)]
)
def test_under_errors_the_estimate_is_within_three_percent_of_the_mean(
    name, machine, workload, ber
):
    # Fixed seeds, since one run strays from the mean by about 2%.
    routes = Routes(load(name(machine)))
    job = Job.on(routes, workload, 1 << 20, routes.topology.nodes[:4], ber=ber)
    mean = fmean(run_rtl(replace(job, seed=seed)).cycles for seed in (1, 2, 3))
    assert estimate(job).cycles == pytest.approx(mean, rel=0.03)


def test_senders_take_turns_so_that_a_cut_link_does_not_jam_the_switches(system):
    options = "--workload all-to-all --size 1MiB --fail-link gpu1-sw2"
    found, guess = (system("planes", f"{options} --engine {e}") for e in ("rtl", "estimate"))
    assert 0.94 < found["bandwidth_gb_s"] / guess["bandwidth_gb_s"] < 1
    assert "upper limit" in guess["notes"][0]


def test_an_all_reduce_on_thin_rings_is_called_rough(system):
    options = "--workload all-reduce --size 1GiB --engine estimate"
    found = system("mesh", f"{options} --generation 4")
    assert found["bandwidth_gb_s"] == pytest.approx(11 * 25 * 256 / 273, rel=0.01)
    assert "thin rings" in found["notes"][0]
    assert "thin rings" not in str(system("dgx1", f"{options} --gpus 0-3")["notes"])


def test_an_all_to_all_that_cannot_take_turns_is_called_an_upper_limit(system):
    options = "--workload all-to-all --engine estimate"
    assert "upper limit" in system("mixed", options)["notes"][0]
    assert "upper limit" not in str(system("planes", options)["notes"])


@pytest.mark.parametrize(
    ("engine", "generation"), [("rtl", 1), ("rtl", 2), ("estimate", 1), ("estimate", 5)]
)
def test_a_memory_takes_the_same_time_in_every_generation(system, engine, generation):
    options = f"--workload atomics --gpus 0 --generation {generation} --engine {engine}"
    one, two = (system("dgx1", f"{options} --operations {count}") for count in (1, 2))
    lock_nanoseconds = LOCK_CYCLES / GENERATIONS[generation].flit_ghz
    assert 1e9 * (two["time_s"] - one["time_s"]) == pytest.approx(2 * 128 + lock_nanoseconds)


def test_an_atomic_pays_for_its_way_there_and_back(system):
    options = "--workload atomics --operations 1 --gpus"
    found, guess = (system("dgx1", f"{options} 0,1 --engine {e}") for e in ("rtl", "estimate"))
    assert guess["cycles"] == pytest.approx(found["cycles"], rel=0.01)
    alone, over_pcie = (system("dgx1", f"{options} {g} --engine estimate") for g in ("0", "0,5"))
    assert over_pcie["time_s"] - alone["time_s"] == pytest.approx(1e-6)


@pytest.mark.parametrize("workload", ["copy", "all-reduce", "all-to-all", "atomics"])
@pytest.mark.parametrize("size", [8, 1000])
def test_small_and_odd_sizes(system, workload, size):
    assert system("dgx1", f"--workload {workload} --size {size} --gpus 2,3 --operations 2")[
        "cycles"
    ]


@pytest.mark.parametrize("workload", ["copy", "all-reduce", "all-to-all", "atomics"])
def test_wrong_data_fails_the_run(system, workload, monkeypatch):
    read = Store.read
    monkeypatch.setattr(
        Store, "read", lambda *place: bytes(b ^ 1 for b in read(*place)[:1]) + read(*place)[1:]
    )
    found = system("dgx1", f"--workload {workload} --size 1000 --gpus 0,1 --operations 2", ok=False)
    assert "differs from numpy" in found["error"]


def test_the_counters_print_as_nvidia_smi_does(capsys, system, seed):
    options = "--size 256KiB --ber 1e-5"
    ends = system("dgx1", options)["links"][0]["ends"]
    assert cli.main(["system", "dgx1", *options.split(), "--seed", str(seed)]) == 0
    text = capsys.readouterr().out
    listed = re.findall(
        r"^GPU \d: .*\n\t Link 0: Replay Errors: (\d+)\n.*: 0\n.* CRC Errors: (\d+)$", text, re.M
    )
    assert listed == [(str(end["replays"]), str(end["crc_errors"])) for end in ends]
    assert ends[1]["crc_errors"] > 5 and re.search(r"^engine +rtl", text, re.M)


def test_the_estimate_counts_credits_and_the_errors_of_idle_links(system):
    found, guess = (system("dgx1", f"--size 256KiB --engine {e}") for e in ("rtl", "estimate"))
    back = [one["links"][0]["ends"][1]["use"] for one in (found, guess)]
    assert back[1] == pytest.approx(back[0], abs=0.007) and back[0] > 0.025
    # Only the three links of GPU0 carry anything, but all six among the four are up.
    guess = system("dgx1", "--workload atomics --gpus 0-3 --ber 1e-6 --engine estimate")
    assert sum(bool(link["use"]) for link in guess["links"]) == 3
    assert sum(bool(link["ends"][0]["crc_errors"]) for link in guess["links"]) == 6


def test_the_drawing_names_its_engine(system, tmp_path):
    system("dgx1", f"--workload all-reduce --fail-link 3 --engine estimate -o {tmp_path}/use.svg")
    assert re.search("4 MiB: .* by the estimate engine", (tmp_path / "use.svg").read_text())


def test_five_gpus_have_no_ring_and_fall_back_to_pcie(system):
    options = "--workload all-reduce --gpus 0-4"
    assert "GPU3 has no live NVLink route to GPU4" in system("dgx1", options, ok=False)["error"]
    five = system("dgx1", f"{options} --engine estimate")
    assert five["over_pcie"] == [["GPU3", "GPU4"]] and "falls back to PCIe" in five["notes"][0]
    assert 5.57 < five["bandwidth_gb_s"] < 16
    assert "PCIe" not in str(system("dgx1", "--workload all-reduce --engine estimate")["notes"])


@pytest.mark.parametrize(("machine", "both_ways"), [("hgx-h100-8", 900), ("nvl72", 1800)])
def test_the_larger_machines_are_estimated_at_their_published_rates(system, machine, both_ways):
    found = system(machine, "--workload all-reduce --size 8GiB --ber 1e-12")
    assert found["engine"] == "estimate" and found["counters"]["crc_errors"] > 1
    assert found["bandwidth_gb_s"] == pytest.approx(both_ways / 2 * 256 / 273, rel=1e-3)


@pytest.mark.parametrize("machine", BUILT_INS)
def test_every_workload_is_estimated_on_every_machine(system, machine):
    generation = load(machine).generation
    for workload in ("copy", "all-reduce", "all-to-all", "atomics"):
        found = system(machine, f"--workload {workload} --engine estimate")
        assert 0 < found["bandwidth_gb_s"] < generation.links * generation.link_gb_s
        assert all(0 <= link["use"] <= 1 for link in found["links"])


@pytest.mark.parametrize(
    ("machine", "gpus", "links"),
    [
        ("dgx1", 2, 1),
        ("dgx1", 3, 2),
        ("dgx1", 4, 3),
        ("dgx1", 5, 0),
        ("dgx1", 8, 4),
        ("dgx1v", 8, 6),
    ],
)
def test_the_rings_use_all_that_they_can(machine, gpus, links):
    topology = load(machine)
    rings = find_rings(Routes(topology), topology.nodes[:gpus])
    assert sum(ring.links for ring in rings) == pytest.approx(links)


def test_rings_are_found_in_a_mesh_too_large_to_search_whole(tmp_path):
    pairs = [(n, n ^ 1 << bit) for n in range(16) for bit in range(4) if n & 1 << bit]
    links = ", ".join(f'{{ a = "gpu{a}", b = "gpu{b}" }}' for a, b in pairs)
    (tmp_path / "cube.toml").write_text(f"format = 1\ngeneration = 1\ngpus = 16\nlinks = [{links}]")
    topology = load(str(tmp_path / "cube.toml"))
    assert sum(
        ring.links for ring in find_rings(Routes(topology), topology.nodes)
    ) == pytest.approx(4)


@pytest.mark.parametrize(
    ("gpus", "strides", "links"),
    [(8, range(1, 5), 7), (12, range(1, 7), 11), (128, [1], 2), (128, range(1, 10), 18)],
    ids=["mesh of 8", "mesh of 12", "circle", "largest"],
)
def test_the_solver_gets_only_small_problems_and_the_rings_fill_the_links(
    monkeypatch, gpus, strides, links
):
    """It takes minutes over a large one, and hears no Ctrl-C meanwhile."""
    solve = scipy.optimize.milp

    def solve_if_small(cost, *, constraints, integrality=(), **more):
        assert len(cost) <= 200 or not any(integrality)
        assert constraints.A.sum() <= 8 * factorial(7)
        return solve(cost, constraints=constraints, integrality=integrality, **more)

    monkeypatch.setattr(scipy.optimize, "milp", solve_if_small)
    pairs = {tuple(sorted((a, (a + stride) % gpus))) for a in range(gpus) for stride in strides}
    entries = ", ".join(f"{{ a = {a}, b = {b} }}" for a, b in sorted(pairs))
    topology = read_toml(f"format = 1\ngeneration = 4\ngpus = {gpus}\nlinks = [{entries}]", "mine")
    rings = find_rings(Routes(topology), topology.nodes)
    assert sum(ring.links for ring in rings) == pytest.approx(links, abs=1e-3)
    used = Counter()
    for ring in rings:
        assert sorted(ring.devices) == list(topology.nodes)
        used.update(dict.fromkeys(ring.pairs, ring.links))
    assert all(load <= len(topology.between(*pair)) + 1e-3 for pair, load in used.items())


@pytest.mark.parametrize(
    ("machine", "options", "cause"),
    [
        ("dgx1", "--gpus 0,5", "GPU0 has no live NVLink route to GPU5"),
        ("dgx1", "--fail-link 0", "GPU0 has no live NVLink route to GPU1"),
        ("dgx1", "--workload all-to-all", "has no live NVLink route"),
        ("dgx1", "--fail-link 16", "has no link 16"),
        ("dgx1", "--gpus 0,8", "has no GPU8"),
        ("dgx1", "--gpus 1,1", "GPU1 is named twice"),
        ("dgx1", "--gpus 3-1", "not a rising range"),
        ("dgx1", "--gpus ,", "names no GPU"),
        ("dgx1", "--gpus 0-2", "a copy needs two GPUs"),
        ("dgx1", "--workload all-reduce --gpus 0", "needs two GPUs or more"),
        ("dgx1", "--size 0", "the size must be"),
        ("dgx1", "--size big", "not a number of bytes"),
        ("dgx1", "--size 1GiB", "up to 256 MiB"),
        ("dgx1", "--workload atomics --operations 1000000", "link cycles"),
        ("dgx1", "--ber 0.01", "at most 0.0003"),
        ("s822lc", "--workload atomics --gpus cpu0,0", "a CPU refuses atomics"),
        ("nvl72", "--engine rtl", "has 72 ports"),
        ("nvl72", "--gpus sw0,0", "is a switch"),
    ],
)
def test_what_cannot_be_run_is_refused_by_name(system, machine, options, cause):
    assert cause in system(machine, options, ok=False)["error"]
