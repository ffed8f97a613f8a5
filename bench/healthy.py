#!/usr/bin/env python3
"""Check recordings of passing tests, such as a provider's cassettes, and list what draws a finding."""

import json
import subprocess
import sys

from process import TFWIRE


def main() -> None:
    files, loud = sys.argv[1:], 0
    for file in files:
        done = subprocess.run(
            [TFWIRE, "check", file, "--format", "json"], capture_output=True, check=False
        )
        if not done.stdout:
            raise SystemExit(done.stderr.decode())
        loud += done.returncode
        for finding in json.loads(done.stdout)["findings"]:
            if finding["severity"] != "note":
                print(f"{file}: {finding['rule']}: {finding['message']!r}")
    print(f"{loud} of {len(files)} draw an error or a warning")


if __name__ == "__main__":
    main()
