#!/usr/bin/env python3
"""Time masking on many tokens that start alike, and on as many that do not.

Takes the binary to time; by default the release build.
"""

import random
import resource
import statistics
import string
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from process import TFWIRE
from recordings import TIME, exchange, write

PREFIX = "hvs.CAESI"
TOKEN_LENGTH = 40
ROUNDS = 3


def records(count: int, prefix: str) -> Iterator[object]:
    """Each token is handed out once, and then sent back where only a search can find it."""
    draw = random.Random(1)
    yield {"tfwire": 1, "time": TIME}
    for index in range(count):
        token = prefix + "".join(draw.choices(string.ascii_letters, k=TOKEN_LENGTH - len(prefix)))
        issued = f'{{"auth": {{"client_token": "{token}"}}}}'
        yield from exchange(2 * index + 1, "POST", "login", "{}", issued)
        yield from exchange(2 * index + 2, "PUT", "notes", f'{{"text": "use {token}"}}', "{}")


def cpu_seconds(binary: Path, recording: Path, count: int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    masked = subprocess.run(
        [binary, "export", recording, "--format", "jsonl"], capture_output=True, check=True
    ).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if masked.count(b"use REDACTED") != count:
        raise SystemExit("not every token was masked")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def median_cost(binary: Path, count: int, prefix: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        recording = write(Path(folder, "tokens.jsonl"), records(count, prefix))
        return statistics.median(cpu_seconds(binary, recording, count) for _ in range(ROUNDS))


def main() -> None:
    binary = Path(sys.argv[1]) if len(sys.argv) > 1 else TFWIRE
    for count in 2_000, 16_000:
        alike, unlike = median_cost(binary, count, PREFIX), median_cost(binary, count, "")
        print(
            f"{count:,} tokens: {alike:.2f} s of CPU with one prefix, {unlike:.2f} s without,"
            f" a ratio of {alike / unlike:.2f}"
        )


if __name__ == "__main__":
    main()
