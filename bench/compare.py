#!/usr/bin/env python3
"""Run tfwire, mitmdump and the forwarding-only floor through the rig, and print the table.

Needs nginx, hey and openssl on PATH. Builds or installs the three proxies itself.
"""

import json
import statistics
import subprocess
import sys

from process import ROOT, TFWIRE

BENCH = ROOT / "bench"
# The proxies take turns, so that a machine whose speed drifts treats them alike.
ROUNDS = 3
# Each row: its name, the rig's options, the figure, and its unit.
ROWS = [
    ("CPU per request, keep-alive", "-s 5", "cpu_us_per_request", "µs"),
    ("CPU per request, new connections", "-s 5 --no-keepalive", "cpu_us_per_request", "µs"),
    ("Added latency, one client, median", "-c 1", "p50_ms", "ms"),
    ("Peak memory, a 500 MB body", "-n 100 --big-mb 500", "big_peak_rss_mb", "MB"),
    ("Ready to accept", "-n 100", "startup_ms", "ms"),
]
MANY = ("Peak memory, 200,000 exchanges", "-n 200000 -s 120", "peak_rss_mb", "MB")


def mitmdump() -> str:
    lab = subprocess.check_output([ROOT / "scripts/install-lab", "mitmproxy"], text=True).strip()
    return (
        f"{lab}/mitmproxy/bin/mitmdump -q --listen-host 127.0.0.1 -p {{port}}"
        " --set confdir={dir} --set ssl_verify_upstream_trusted_ca={origin_ca} -w {dir}/flows"
    )


def proxies() -> dict[str, str]:
    """Each proxy's command template, with all of its recording and checking on."""
    for manifest in ROOT / "Cargo.toml", BENCH / "floor/Cargo.toml":
        subprocess.run(["cargo", "build", "--release", "--manifest-path", manifest], check=True)
    return {
        "tfwire": f"{TFWIRE} listen --no-tui --port {{port}} --ca-dir {{dir}}"
        " --upstream-ca {origin_ca} --schema {spec} --record {dir}/r.jsonl",
        "floor": f"{BENCH}/floor/target/release/floor {{port}} {{origin_ca}} {{dir}}",
        "mitmdump": mitmdump(),
    }


def measure(mode: list[str], options: str, figure: str) -> float:
    output = subprocess.check_output([sys.executable, BENCH / "rig.py", *mode, *options.split()])
    return float(json.loads(output)[figure])


def main() -> None:
    commands = proxies()
    print("| | tfwire | floor | mitmdump | tfwire ÷ floor | mitmdump ÷ tfwire |")
    print("|---|---|---|---|---|---|")
    for name, options, figure, unit in ROWS:
        direct = measure(["--direct"], options, figure) if figure == "p50_ms" else 0
        rounds = [
            [measure(["--proxy", c], options, figure) for c in commands.values()]
            for _ in range(ROUNDS)
        ]
        own, floor, mitm = (statistics.median(column) - direct for column in zip(*rounds))
        values = " | ".join(f"{v:,.{2 if v < 1 else 0}f} {unit}" for v in (own, floor, mitm))
        print(f"| {name} | {values} | {own / floor:.1f} | {mitm / own:.1f} |", flush=True)
    name, options, figure, unit = MANY
    own = measure(["--proxy", commands["tfwire"]], options, figure)
    print(f"| {name} | {own:.0f} {unit} | | | | |")


if __name__ == "__main__":
    main()
