#!/usr/bin/env python3
"""Hold the validator to the JSON Schema Test Suite. Takes the suite's `tests` folder.

Left out are formats, references to other hosts, and a `oneOf` that several branches match.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from process import TFWIRE
from recordings import HEADER, exchange, write

DRAFTS = {
    "draft4": "http://json-schema.org/draft-04/schema#",
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
}


def reported(schema: object, values: list[object], work: Path) -> set[int]:
    """The numbers, from 1, of the values that draw an error or a warning."""
    (work / "schema.json").write_text(json.dumps(schema))
    calls = [exchange(n, "POST", f"{n}", json.dumps(v), "") for n, v in enumerate(values, 1)]
    write(work / "r.jsonl", (line for call in ([HEADER], *calls) for line in call))
    check: list[str | Path] = [TFWIRE, "check", "r.jsonl", "--schema", "schema.json"]
    done = subprocess.run([*check, "--format", "json"], cwd=work, capture_output=True, check=False)
    findings = json.loads(done.stdout or '{"findings": []}')["findings"]
    return {n for found in findings if found["severity"] != "note" for n in found["exchanges"]}


def is_left_out(file: Path, group: dict[str, Any], test: dict[str, Any]) -> bool:
    schema = json.dumps(group["schema"])
    is_remote = "localhost:1234" in schema or '"$ref": "http' in schema and "json-schema" in schema
    is_ambiguous = not test["valid"] and file.stem == "oneOf" and "both" in test["description"]
    return file.stem in ("format", "refRemote") or is_remote or is_ambiguous


def main() -> None:
    total, missed, false = 0, 0, 0
    with tempfile.TemporaryDirectory() as work:
        for draft, uri in DRAFTS.items():
            for file in sorted(Path(sys.argv[1], draft).glob("*.json")):
                for group in json.loads(file.read_text()):
                    tests = [t for t in group["tests"] if not is_left_out(file, group, t)]
                    schema = group["schema"]
                    is_object = isinstance(schema, dict)
                    schema = {"$schema": uri, **(schema if is_object else {"allOf": [schema]})}
                    found = reported(schema, [test["data"] for test in tests], Path(work))
                    for number, test in enumerate(tests, 1):
                        total += 1
                        if test["valid"] == (number in found):
                            false, missed = false + test["valid"], missed + (not test["valid"])
                            print(
                                f"{draft}/{file.stem}: {group['description']}: {test['description']}"
                            )
    print(f"{total - missed - false} of {total} agree: {missed} missed, {false} valid reported")


if __name__ == "__main__":
    main()
