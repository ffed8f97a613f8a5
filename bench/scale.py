#!/usr/bin/env python3
"""Time the checks and the TUI on large generated recordings. Needs a release build and tmux."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from origin import cluster_json

TFWIRE = Path(__file__).resolve().parent.parent / "target/release/tfwire"
CALLS_PER_RESOURCE = 20
TIME = "2026-01-01T00:00:00Z"


def exchange(number: int, method: str, path: str, sent: str, returned: str) -> Iterator[object]:
    head = {"id": number, "time": TIME, "headers": [["content-type", "application/json"]]}
    url = f"https://api.test/v1/{path}"
    yield {
        "kind": "request",
        **head,
        "method": method,
        "url": url,
        "body": {"size": len(sent), "text": sent},
    }
    yield {
        "kind": "response",
        **head,
        "status": 200,
        "body": {"size": len(returned), "text": returned},
    }


def records(resources: int) -> Iterator[object]:
    """Each resource is created and then polled. Every hundredth has a flag that is never sent."""
    yield {"tfwire": 1, "time": TIME}
    for index in range(resources):
        sent = {**json.loads(cluster_json(600)), "name": f"cluster-{index}"}
        del sent["id"]
        stored = {**sent, "id": f"c-{index:06}", "public": index % 100 == 0}
        first = index * CALLS_PER_RESOURCE + 1
        yield from exchange(first, "POST", "clusters", json.dumps(sent), json.dumps(stored))
        for number in range(first + 1, first + CALLS_PER_RESOURCE):
            yield from exchange(number, "GET", f"clusters/{stored['id']}", "", json.dumps(stored))
        configured = {"value": {**sent, "public": False}}
        identity = {
            "address": f"acme_cluster.c[{index}]",
            "type": "acme_cluster",
            "action": "create",
        }
        yield {
            "kind": "resource",
            **identity,
            "configured": configured,
            "planned": configured,
            "new": {"value": stored},
        }


def write(path: Path, lines: Iterator[object]) -> Path:
    with path.open("w") as out:
        out.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    return path


def time_check(recording: Path, resources: int) -> None:
    started = time.monotonic()
    done = subprocess.run(
        [TFWIRE, "check", recording, "--format", "json"], capture_output=True, check=False
    )
    took, summary = time.monotonic() - started, json.loads(done.stdout)["summary"]
    if summary["errors"] != resources // 100:
        raise SystemExit(f"expected {resources // 100} errors: {summary}")
    print(f"check, {resources:,} resources and {summary['exchanges']:,} exchanges: {took:.2f} s")


class Tui:
    def __init__(self, recording: Path) -> None:
        self.socket = recording.with_suffix(".socket")
        self.tmux("new-session", "-d", "-x", "200", "-y", "50", str(TFWIRE), "view", str(recording))
        self.process = Path("/proc", self.tmux("display", "-p", "#{pane_pid}").strip())

    def tmux(self, *words: str) -> str:
        return subprocess.check_output(["tmux", "-u", "-S", self.socket, *words], text=True)

    def seconds_until(self, text: str, *keys: str) -> float:
        started = time.monotonic()
        self.tmux("send-keys", *keys)
        while text not in self.tmux("capture-pane", "-p"):
            if time.monotonic() - started > 60:
                raise SystemExit(f"never saw {text!r}")
            time.sleep(0.01)
        return time.monotonic() - started

    def peak_mb(self) -> float:
        return int((self.process / "status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        ticks = (self.process / "stat").read_text().rpartition(")")[2].split()[11:13]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def time_view(work: Path) -> None:
    large = json.dumps([json.loads(cluster_json(1000))] * 10_000)
    calls = (
        exchange(n, "GET", f"clusters/{n}", "", large if n == 1 else cluster_json(600))
        for n in range(1, 100_001)
    )
    lines = (line for call in ([{"tfwire": 1, "time": TIME}], *calls) for line in call)
    tui = Tui(write(work / "view.jsonl", lines))
    try:
        print(f"view, 100,000 exchanges: open in {tui.seconds_until('/clusters/100000'):.2f} s")
        tui.seconds_until("No errors or warnings")
        print(f"  {tui.peak_mb():.0f} MB at the peak, once checked")
        print(f"  a jump to the top shows in {tui.seconds_until('#1  Request', 'g') * 1000:.0f} ms")
        tui.seconds_until("Decoding", "l")
        print(
            f"  with a 10 MB body loading, a key shows in {tui.seconds_until('Keys:', '?') * 1000:.0f} ms"
        )
        tui.seconds_until("pool-0", "Escape")
        before = tui.cpu_seconds()
        time.sleep(5)
        print(f"  idle: {(tui.cpu_seconds() - before) / 5:.1%} of a core")
    finally:
        tui.tmux("kill-server")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for resources in 500, 5000:
            time_check(write(Path(folder, "check.jsonl"), records(resources)), resources)
        time_view(Path(folder))


if __name__ == "__main__":
    main()
