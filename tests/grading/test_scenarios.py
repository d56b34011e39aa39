"""The scenarios by which coverage and mutants are graded. `pytest -s` shows their figures."""

import pytest

from nvbrick_tools.batch import Pair
from tests.grading.figures import at_least, at_most, exactly
from tests.grading.playing import check_sample, play
from tests.grading.scenarios import SCENARIOS, SEED
from tests.support.designs import GRADED


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_scenario_keeps_its_bounds_and_breaks_no_rule(library, scenario):
    performance = play(scenario, lambda wiring: Pair(library(GRADED), SEED, wiring))
    for name in dict.fromkeys(figure.name for figure in performance.figures):
        values = [figure.value for figure in performance.figures if figure.name == name]
        print(f"{name}: {min(values):g} to {max(values):g}")
    check_sample(performance.sample)


@pytest.mark.parametrize(("bound", "limit"), [(at_least, 8), (at_most, 6), (exactly, 6)])
def test_a_figure_out_of_bounds_fails_with_its_name_and_reason(bound, limit):
    def scenario(make):
        yield bound("wait", 7, limit, "T11")

    with pytest.raises(AssertionError, match=r"wait: 7 is not .*\(T11\)"):
        play(scenario, make=None)
