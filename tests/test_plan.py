"""Every rule, module and option has a test that `make test` runs, as plan.toml says."""

import re
import subprocess
import sys
import tomllib
from dataclasses import dataclass, fields, replace
from inspect import signature
from pathlib import Path
from pkgutil import walk_packages
from typing import get_args

import pytest

import nvbrick.verilog
from nvbrick_cocotb import benches
from tests.support.benches import PACKAGE, benches_in
from tests.support.collection import collect

ROOT = Path(__file__).parents[1]
RULE = r"[A-Z]\d+"
# These flags of `nvbrick verilog` do not change the hardware.
NO_OPTIONS = {"help", "json", "output", "top", "name", "constraints"}


def found_in(folder, pattern, files="*.py"):
    texts = (path.read_text() for path in (ROOT / folder).rglob(files))
    return {match for text in texts for match in re.findall(pattern, text, flags=re.MULTILINE)}


def configurations():
    """By module, the class that its export takes."""
    found = {}
    for name in nvbrick.verilog.__all__:
        if name.endswith("_verilog"):
            export = signature(getattr(nvbrick.verilog, name), eval_str=True)
            kind = export.parameters["config"].annotation
            found[name.removesuffix("_verilog")] = (get_args(kind) or [kind])[0]
    return found


@dataclass(frozen=True)
class Project:
    plan: dict
    rules: set
    fields: dict
    """Of each module's configuration."""
    flags: set
    """Of `nvbrick verilog`, spelt as fields are."""
    benches: set
    cases: list

    def hardware(self):
        """A field is an option if it has a flag, or holds another module's configuration."""
        return set(self.fields) | {
            f"{module}.{name}"
            for module, names in self.fields.items()
            for name in names & (self.flags | set(self.fields))
        }

    def gaps(self):
        # The model's tests run no hardware.
        cases = [case for case in self.cases if not case.id.startswith("tests/model/")]
        names, hardware = {case.name for case in cases}, self.hardware()
        for subject in sorted(self.rules | hardware):
            if not any(
                case.selected
                and case.name in self.plan.get(subject, ())
                and (subject in self.rules or subject in case.hardware)
                for case in cases
            ):
                yield f"{subject} has no quick test"
        for subject, tests in self.plan.items():
            if subject not in self.rules | hardware:
                yield f"{subject} is no rule, module or option"
            yield from (f"{test} is not collected" for test in tests if test not in names)
        for flag in sorted(self.flags.difference(NO_OPTIONS, *self.fields.values())):
            yield f"the flag {flag} is no field of a configuration"
        yield from (f"no case runs the bench {bench}" for bench in sorted(self.benches - names))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    command = [Path(sys.executable).with_name("nvbrick"), "verilog", "--help"]
    flags = re.findall(r"--(?:no-)?([a-z][a-z-]*)", subprocess.check_output(command, text=True))
    modules = walk_packages(benches.__path__, f"{PACKAGE}.")
    return Project(
        plan=tomllib.loads((ROOT / "tests/plan.toml").read_text()),
        rules=found_in("docs", rf"^\*\*({RULE})\.\*\*", "protocol.md"),
        fields={name: {f.name for f in fields(kind)} for name, kind in configurations().items()},
        flags={flag.replace("-", "_") for flag in flags},
        benches={b for m in modules for b in benches_in(m.name.removeprefix(f"{PACKAGE}."))},
        cases=collect(tmp_path_factory.mktemp("plan") / "cases.json", "-m", "not long"),
    )


def test_the_plan_has_no_gap(project):
    gaps = list(project.gaps())
    assert not gaps, "\n".join(gaps)


def with_cases(project, change):
    return replace(project, cases=[change(case) for case in project.cases])


def made_long(subject):
    def spoil(project):
        names = project.plan[subject]
        return with_cases(project, lambda c: replace(c, selected=False) if c.name in names else c)

    return spoil


def run_on_defaults(project):
    return with_cases(project, lambda case: replace(case, hardware=case.hardware[:1]))


def new_option(project):
    more = {"node": project.fields["node"] | {"turbo"}}
    return replace(project, fields=project.fields | more, flags=project.flags | {"turbo"})


def planning(**entries):
    return lambda project: replace(project, plan=project.plan | entries)


GAPS = [
    ("Z1 has no quick test", lambda p: replace(p, rules=p.rules | {"Z1"})),
    ("bridge has no quick test", lambda p: replace(p, fields=p.fields | {"bridge": set()})),
    ("node.turbo has no quick test", new_option),
    ("S1 has no quick test", made_long("S1")),
    ("node has no quick test", made_long("node")),
    ("endpoint.native has no quick test", made_long("endpoint.native")),
    ("link.frames has no quick test", run_on_defaults),
    ("switch has no quick test", planning(switch=["packets_cross_both_ways"])),
    ("Z1 is no rule, module or option", planning(Z1=[])),
    ("test_gone is not collected", planning(S1=["test_gone"])),
    ("the flag turbo is no field of a configuration", lambda p: replace(p, flags={"turbo"})),
    ("no case runs the bench new", lambda p: replace(p, benches={"new"})),
]


@pytest.mark.parametrize(("gap", "spoil"), GAPS, ids=[gap for gap, _ in GAPS])
def test_the_check_finds(project, gap, spoil):
    assert gap in set(spoil(project).gaps()) - set(project.gaps())


def test_every_rule_that_the_monitor_cites_is_seen_to_fire(project):
    cited = found_in("sim/nvbrick_model/monitor", rf'"({RULE})"')
    cited |= found_in("sim/nvbrick_model/transaction", rf'"({RULE})"')
    assert len(cited) > 20 and cited <= project.rules
    assert cited == found_in("tests/model", rf'^@breaks\("({RULE})"')
