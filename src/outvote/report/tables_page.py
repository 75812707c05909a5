"""The report of `scan_all`: all findings, how the tables hang together, and each one's report."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from outvote.report import scan_page
from outvote.report.page import render_page

if TYPE_CHECKING:
    from outvote.scanning.together import Scans

_MOST_FINDINGS, _MOST_PAGES = 200, 30


def render(scans: "Scans") -> str:
    findings = scans.findings[:_MOST_FINDINGS]
    detailed = [*dict.fromkeys(name for name, _ in findings)][:_MOST_PAGES]
    pages = {name: scan_page.render(scans[name]) for name in detailed}
    # A page in a frame is also under this page's policy, which must therefore allow its script.
    digests = [re.findall(r"script-src 'sha256-([^']+)'", each)[0] for each in pages.values()]
    return render_page(
        "tables.html",
        [],
        scans=scans,
        name=Path(scans.name).name or scans.name,
        findings=findings,
        pages=pages,
        places={name: place for place, name in enumerate(pages, 1)},
        inner_digest=next(iter(digests), ""),
    )
