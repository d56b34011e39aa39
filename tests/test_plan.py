import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PLAN = tomllib.loads((ROOT / "tests/plan.toml").read_text())
RULE = r"[A-Z]\d+"


def found_in(folder, pattern, files="*.py"):
    texts = (path.read_text() for path in (ROOT / folder).rglob(files))
    return {match for text in texts for match in re.findall(pattern, text, flags=re.MULTILINE)}


def test_every_rule_has_tests():
    assert {rule for rule, tests in PLAN.items() if tests} == found_in(
        "docs", rf"^\*\*({RULE})\.\*\*", "protocol.md"
    )


def test_every_test_in_the_plan_exists():
    tests = found_in("tests", r"^def (test_\w+)")
    benches = found_in("cocotb_tests", r"^@cocotb\.test\nasync def (\w+)")
    assert {test for planned in PLAN.values() for test in planned} <= tests | benches


def test_every_rule_that_the_monitor_cites_is_seen_to_fire():
    cited = found_in("sim/nvbrick_model/monitor", rf'"({RULE})"')
    cited |= found_in("sim/nvbrick_model/transaction", rf'"({RULE})"')
    assert len(cited) > 20 and cited <= set(PLAN)
    assert cited == found_in("tests/model", rf'^@breaks\("({RULE})"')
