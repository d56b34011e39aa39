import pytest
from tests.support.benches import bench_of


@pytest.fixture(scope="session")
def outcomes():
    """By `Bench.process`."""
    return {}


@pytest.fixture
def run(request, outcomes, tmp_path):
    """Fails unless the bench passes. The first case of a process runs all its selected benches."""
    option = request.config.option

    def run(bench, waves=False):
        if option.waves or waves:
            folder = option.waves / request.node.callspec.id if option.waves else tmp_path
            outcome = bench.build.run(bench.module, [bench.name], folder, option.seed, waves=True)
        else:
            if bench.process not in outcomes:
                selected = filter(None, map(bench_of, request.session.items))
                names = [other.name for other in selected if other.process == bench.process]
                outcomes[bench.process] = bench.build.run(
                    bench.module, names, tmp_path, option.seed
                )
            outcome = outcomes[bench.process]
        print(outcome.log.read_text())
        assert bench.name in outcome.passed, outcome.failures.get(bench.name, "it did not run")
        return outcome

    return run
