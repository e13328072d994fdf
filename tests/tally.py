"""Adds up the reports that scripts/test collected in a directory."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def main(reports: Path) -> int:
    counts: Counter[str] = Counter()
    for report in sorted(reports.iterdir()):
        if report.suffix != ".xml":
            outcome = "skipped" if report.suffix == ".skipped" else "failed"
            print(f"{outcome.upper()} {report.stem}: {report.read_text().strip()}")
            counts[outcome] += 1
            continue
        for case in ElementTree.parse(report).iter("testcase"):
            tags = {child.tag for child in case}
            if tags & {"failure", "error"}:
                print(f"FAILED {report.stem}: {case.get('classname')}.{case.get('name')}")
                counts["failed"] += 1
            else:
                counts["skipped" if "skipped" in tags else "passed"] += 1
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
