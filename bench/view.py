#!/usr/bin/env python3
"""Time the TUI and the web page on large generated recordings.

Needs a release build, tmux and Chromium.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from origin import cluster_json
from process import TFWIRE
from recordings import CALLS_PER_RESOURCE, HEADER, exchange, many, write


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
    lines = (line for call in ([HEADER], *calls) for line in call)
    tui = Tui(write(work / "view.jsonl", lines))
    try:
        print(f"view, 100,000 exchanges: open in {tui.seconds_until('/clusters/100000'):.2f} s")
        tui.seconds_until("No errors or warnings")
        print(f"  {tui.peak_mb():.0f} MB at the peak, once checked")
        print(f"  a jump to the top shows in {tui.seconds_until('#1  Request', 'g') * 1000:.0f} ms")
        print(
            f"  with a 10 MB body loading, a key shows in {tui.seconds_until('Keys:', '?') * 1000:.0f} ms"
        )
        tui.seconds_until("JSON, 10 MB", "Escape")
        before = tui.cpu_seconds()
        time.sleep(5)
        print(f"  idle: {(tui.cpu_seconds() - before) / 5:.1%} of a core")
    finally:
        tui.tmux("kill-server")


def seconds_to_draw(page: Path) -> float:
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking"]
    started = time.monotonic()
    drawing = [f"--screenshot={page}.png", page.as_uri()]
    subprocess.run([*browser, *drawing], check=True, capture_output=True, timeout=60)
    return time.monotonic() - started


def time_page(work: Path) -> None:
    recording = write(work / "page.jsonl", many(10_000 // CALLS_PER_RESOURCE))
    page, empty = work / "page.html", work / "empty.html"
    export: list[str | Path] = [TFWIRE, "export", recording, "--format", "html", "--output", page]
    subprocess.run(export, check=True, capture_output=True)
    empty.touch()
    seconds = statistics.median(seconds_to_draw(page) - seconds_to_draw(empty) for _ in range(5))
    print(f"page, 10,000 exchanges: drawn {seconds:.1f} s later than an empty one")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        time_view(Path(folder))
        time_page(Path(folder))


if __name__ == "__main__":
    main()
