"""Verdicts in the JUnit XML that CI systems read."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .verdict import Verdict


def junit_xml(top: str, seed: int, verdicts: Sequence[Verdict]) -> bytes:
    statuses = [verdict.status for verdict in verdicts]
    root = Element("testsuites")
    suite = SubElement(
        root,
        "testsuite",
        name=f"nvbrick check {top}",
        tests=str(len(verdicts)),
        failures=str(statuses.count("failed")),
        errors="0",
        skipped=str(statuses.count("skipped")),
        time=f"{sum(verdict.seconds for verdict in verdicts):.2f}",
    )
    SubElement(SubElement(suite, "properties"), "property", name="seed", value=str(seed))
    for verdict in verdicts:
        seconds = f"{verdict.seconds:.2f}"
        case = SubElement(suite, "testcase", classname=top, name=verdict.name, time=seconds)
        if finding := verdict.finding:
            failure = SubElement(case, "failure", type=finding.rule, message=_legal(str(finding)))
            failure.text = "\n".join(
                map(_legal, [*finding.events, f"repeat with: {verdict.repeat}"])
            )
        elif verdict.reason:
            SubElement(case, "skipped", message=verdict.reason)
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _legal(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(character if character.isprintable() else "?" for character in text)
