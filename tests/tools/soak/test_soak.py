import csv
import json
from dataclasses import asdict

import pytest
from distributed import LocalCluster

from nvbrick import LinkConfig
from nvbrick_tools.batch import Pair, ScoreboardError
from nvbrick_tools.soak import Point, Shard, Sweep

SWEEP = ["soak", "--ber", "0,1e-5", "--size", "17,mixed", "--cycles", "2e5"]
WIDE = LinkConfig(lane_bits=32)


def test_a_sweep_is_saved_and_plotted_beside_the_formula(nvbrick, tmp_path, seed):
    result = nvbrick(*SWEEP, "--seed", seed, "-o", "soak.csv", "--plot", "soak.svg")
    assert result.returncode == 0, result.stderr
    rows = list(csv.DictReader((tmp_path / "soak.csv").read_text().splitlines()))
    assert [(row["ber"], row["size"]) for row in rows] == [
        (ber, size) for ber in ("0.0", "1e-05") for size in ("17", "mixed")
    ]
    assert rows[0]["flits"] == "400000"
    for row in rows:
        assert float(row["goodput"]) == pytest.approx(float(row["go_back_n"]), abs=0.05)
    assert "go-back-N" in (tmp_path / "soak.svg").read_text()


@pytest.mark.long
def test_a_cluster_gives_the_same_result_as_local_processes(nvbrick, tmp_path, seed):
    soak = "soak", "--ber", "1e-6", "--cycles", "1.2e6", "--faults", "--seed", seed
    assert nvbrick(*soak, "--jobs", 1, "-o", "local.json").returncode == 0
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster:
        result = nvbrick(*soak, "--scheduler", cluster.scheduler_address, "-o", "cluster.json")
    assert result.returncode == 0, result.stderr
    local = json.loads((tmp_path / "local.json").read_text())
    assert json.loads((tmp_path / "cluster.json").read_text()) == local
    assert local["points"][0]["faults"] > 2


def test_shards_cover_the_cycles_with_seeds_of_their_own():
    points = [Point(0, 1, 0), Point(0, 2, 0)]
    shards = list(Sweep(LinkConfig(), points, 2_500_000, False, 1).shards())
    assert [shard.cycles for shard in shards] == [1_000_000, 1_000_000, 500_000] * 2
    assert len({shard.seed for shard in shards}) == 6


def test_a_link_that_stays_stuck_fails_the_soak(monkeypatch):
    monkeypatch.setattr(Shard, "_strike", lambda _, pair, rng: Pair.run(pair, 1) or pair.ab.cut())
    with pytest.raises(ScoreboardError, match="still waiting"):
        Shard(LinkConfig(), Point(0, 17, 8), 200_000, True, 1).run()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--ber", "1e-5,,"], "not a number"),
        (["--size", "19"], "between 1 and 18"),
        (["--cycles", "0"], "between 1 and"),
        (["-o", "soak.txt"], ".json or .csv"),
        (["--scheduler", "nonsense://here"], "no Dask scheduler"),
    ],
)
def test_bad_input_is_refused(refuses, arguments, cause):
    refuses("soak", *arguments, cause=cause)


def test_a_narrow_geared_link_is_soaked_with_faults_of_its_clocks(nvbrick, seed):
    options = "--lanes 4 --lane-bits 40 --tx-clock --data-width 32 --ber 1e-6 --size mixed --faults"
    result = nvbrick("soak", *options.split(), "--cycles", "6e5", "--seed", seed, "--json")
    found = json.loads(result.stdout)
    assert found["ok"] and found["clk_ratio"] == 4.52
    assert found["points"][0]["faults"] > 0 and found["points"][0]["goodput"] > 0.6


def test_a_wide_link_fills_the_wire_but_for_its_headers():
    tally = Shard(WIDE, Point(0, 16, 8), 100_000, False, 1).run()
    assert tally.cycles == 100_000
    assert tally.goodput == pytest.approx(16 / 17, abs=0.005)


def test_a_wide_link_is_soaked_with_faults(nvbrick, seed):
    options = "--lane-bits 32 --ber 1e-6 --size mixed --faults --cycles 6e5 --json"
    found = json.loads(nvbrick("soak", *options.split(), "--seed", seed).stdout)
    assert found["ok"] and found["format"] == 1
    assert found["options"] == asdict(WIDE)
    assert found["points"][0]["faults"] > 0 and found["points"][0]["goodput"] > 0.6


def test_a_wide_links_faults_begin_in_every_slot_and_at_every_phase(monkeypatch):
    strike, slots = Shard._strike, set()

    def watched(shard, pair, rng):
        slots.add((pair.a.slot, pair.b.slot))
        strike(shard, pair, rng)

    monkeypatch.setattr(Shard, "_strike", watched)
    monkeypatch.setattr("nvbrick_tools.soak.shard.MEAN_CYCLES_BETWEEN_FAULTS", 3000)
    Shard(WIDE, Point(0, 0, 8), 300_000, True, 1).run()
    assert slots == {(0, 0), (0, 1), (1, 0), (1, 1)}
