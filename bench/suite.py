#!/usr/bin/env python3
"""Time `check FOLDER` on generated cassettes, and show that its memory does not grow with their number."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from process import TFWIRE, RigError

CALLS = 20
FIELDS = [f"setting_{number}" for number in range(30)]


def interaction(method: str, path: str, sent: str, returned: str) -> str:
    headers = "      headers:\n        Content-Type:\n          - application/json\n"
    return (
        f"  - request:\n      method: {method}\n      url: https://api.test{path}\n"
        f"      body: '{sent}'\n{headers}"
        f"    response:\n      code: 200\n      body: '{returned}'\n{headers}"
    )


def cassette(number: int) -> str:
    """A create, reads and a delete of one object of about 1 KB."""
    values = {name: f"value {number} of {name}" for name in FIELDS}
    stored, path = json.dumps({"id": f"t{number}", **values}), f"/things/t{number}"
    calls = [interaction("POST", "/things", json.dumps(values), stored)]
    calls += [interaction("GET", path, "", stored)] * (CALLS - 2)
    calls += [interaction("DELETE", path, "", "{}")]
    return "version: 2\ninteractions:\n" + "".join(calls)


def description() -> str:
    thing = {"properties": {name: {"type": "string"} for name in ["id", *FIELDS]}}
    body = {"content": {"application/json": {"schema": thing}}}
    paths = {
        "/things": {"post": {"requestBody": body, "responses": {"200": body}}},
        "/things/{id}": {"get": {"responses": {"200": body}}, "delete": {}},
    }
    return json.dumps(
        {"openapi": "3.0.3", "servers": [{"url": "https://api.test"}], "paths": paths}
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        (work / "suite").mkdir()
        (work / "api.json").write_text(description())
        for count in 100, 1_000, 5_000:
            for number in range(count):
                (work / f"suite/{number}.yaml").write_text(cassette(number))
            started = time.monotonic()
            with (work / "output").open("w") as out:
                argv = [str(TFWIRE), "check", "suite", "--schema", "api.json"]
                usage = os.wait4(subprocess.Popen(argv, cwd=work, stdout=out).pid, 0)[2]
            seconds, said = time.monotonic() - started, (work / "output").read_text()
            if f"{count * CALLS} checked against a schema, no findings" not in said:
                raise RigError(said)
            cpu, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
            print(f"{count} cassettes: {seconds:.1f} s, {cpu:.1f} s of CPU, {peak:.0f} MB")


if __name__ == "__main__":
    main()
