#!/usr/bin/env python3
"""Measures the CPU time of `tfwire audit`, with the provider's own. Needs the lab.

    bench/audit.py [vault] [aws]

vault: each recorded type by itself, with the start-up; it should take under 5 s.
aws: the validation of all types; it should take under a minute.
"""

import argparse
import json
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from audit_lab import Lab

MOST_FOR_A_TYPE, MOST_FOR_AWS = 5.0, 60.0
AWS = 'terraform {\n required_providers {\n aws = { source = "hashicorp/aws" }\n }\n}\n'


def measure(lab: Lab, folder: Path, words: list[str]) -> tuple[Any, float, float]:
    """The report, and the seconds of CPU and of wall time."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    ran = lab.tfwire(folder, ["audit", "--format", "json", *words])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return json.loads(ran.stdout), cpu, time.monotonic() - started


def vault(lab: Lab) -> bool:
    times: dict[str, float] = {}
    for configuration in sorted(Path(__file__).with_name("audit").glob("vault-*.tf")):
        folder = lab.record_vault(configuration)
        state = json.loads((folder / "terraform.tfstate").read_text())
        for name in sorted({own["type"] for own in state["resources"]} - times.keys()):
            report, times[name], _ = measure(lab, folder, ["r.jsonl", "--resource", name])
            print(f"{name:42} {report['summary']['calls']:5} calls {times[name]:6.2f} s of CPU")
    median, most = statistics.median(times.values()), max(times.values())
    print(f"vault: {len(times)} types, {median:.2f} s of CPU at the median, {most:.2f} s at most")
    return most < MOST_FOR_A_TYPE


def aws(lab: Lab) -> bool:
    report, cpu, wall = measure(lab, lab.initialised("aws", AWS), [])
    for finding in report["findings"]:
        print(finding["type"], finding["attributes"], finding["message"])
    print(f"aws: {report['summary']['types']} types, {cpu:.1f} s of CPU, {wall:.1f} s in all")
    return wall < MOST_FOR_AWS


def main() -> None:
    parts = {"vault": vault, "aws": aws}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="vault|aws", default=list(parts))
    parser.add_argument("--tfwire", type=Path, help="in place of the release build")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lab = Lab(Path(scratch), args.tfwire)
        met = [parts[name](lab) for name in args.parts]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
