"""A scan as continuous integration shows it: as JUnit's XML, or as Markdown."""

import re
import xml.etree.ElementTree as ET
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from outvote.scanning.result import Scan

_LISTED = 50  # findings that do not fail the batch
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$@#:!]|(?<=www)\.")


def as_junit(scan: "Scan") -> bytes:
    """A failed test for each finding that fails the batch, and a test that holds the others."""
    failing, name = [each for each in scan.findings if each.fails], _plain(scan.source.name)
    counts = {"tests": str(len(failing) + 1), "failures": str(len(failing))}
    suites = ET.Element("testsuites", counts)
    suite = ET.SubElement(suites, "testsuite", counts, name=f"outvote {name}")
    for finding in failing:
        case = ET.SubElement(suite, "testcase", classname=name, name=_plain(finding.id))
        ET.SubElement(case, "failure", type=finding.kind, message=_plain(finding.text))
    others = [each.text for each in scan.findings if not each.fails][:_LISTED]
    case = ET.SubElement(suite, "testcase", classname=name, name="rows")
    ET.SubElement(case, "system-out").text = "\n".join(map(_plain, [*others, *scan.notes]))
    ET.indent(suites)
    return ET.tostring(suites, "utf-8", xml_declaration=True)


def as_markdown(scan: "Scan") -> bytes:
    lines = [f"### {_escaped(scan.source.name)}", "", _escaped(scan.headline), ""]
    shown = scan.findings[: _LISTED + sum(each.fails for each in scan.findings)]
    if shown:
        lines += ["| | Finding | Rows |", "|---|---|--:|"]
        for each in shown:
            verdict = "**fails**" if each.fails else each.severity
            lines.append(f"| {verdict} | {_escaped(each.text)} | {len(each.rows):,} |")
        lines.append("")
    more = len(scan.findings) - len(shown)
    notes = [f"{more:,} more findings are not listed"] * bool(more) + scan.notes
    return "\n".join([*lines, *(f"- {_escaped(note)}" for note in notes), ""]).encode()


def _plain(text: str) -> str:
    """XML cannot hold most control characters, even escaped."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _escaped(text: str) -> str:
    """As entities, which no renderer takes for markup."""
    return _MARKUP.sub(lambda found: f"&#{ord(found[0])};", _plain(text))
