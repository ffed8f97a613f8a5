#!/usr/bin/env python3
"""Measure what users run, from its start to its last finding, and print the table.

Needs a release build, nginx, hey, openssl, jq and micromamba. Arguments choose among the parts:
requests, vault and files.
"""

import contextlib
import ctypes
import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import compare
import recordings
from origin import API_PATH, HOST, TOKEN, start_origin
from process import ENV, ROOT, TFWIRE, Child, RigError, free_port, tool

ROUNDS = 3
# A plan's added cost is a small difference between two large times, each of which varies by more.
PLAN_ROUNDS = 120
REQUESTS = 20_000
LONGEST_COMMAND = 600
PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Cost:
    """CPU seconds: of a command with all its descendants, and of tfwire's processes among them."""

    total: float
    own: float
    output: str


def own_ticks(tfwire: str | Path) -> Iterator[tuple[str, int]]:
    for process in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.path.samefile(f"/proc/{process}/exe", tfwire):
                fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
                yield process, int(fields[11]) + int(fields[12])


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(argv: list[str | Path], folder: Path, env: dict[str, str] = ENV) -> Cost:
    """`own` is that of the first word's program. It is sampled, since providers are its children."""
    before, deadline = children_cpu(), time.monotonic() + LONGEST_COMMAND
    ticks: dict[str, int] = {}
    with (folder / "output").open("w") as out:
        command = subprocess.Popen(argv, cwd=folder, env=env, stdout=out, stderr=out)
    while command.poll() is None:
        if time.monotonic() > deadline:
            command.terminate()
            raise RigError(f"{argv} did not end within {LONGEST_COMMAND} s")
        ticks.update(own_ticks(argv[0]))
        time.sleep(0.01)
    output = (folder / "output").read_text()
    if command.returncode not in (0, 1) or "Error:" in output:
        raise RigError(f"{argv} failed:\n{output[-1500:]}")
    # The tap's host outlives Terraform, and comes to this process.
    time.sleep(0.3)
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return Cost(children_cpu() - before, sum(ticks.values()) / os.sysconf("SC_CLK_TCK"), output)


def medians(measure: Callable[[], tuple[float, float]]) -> tuple[float, float]:
    """The two take turns, so that a machine whose speed drifts treats them alike."""
    own, other = zip(*(measure() for _ in range(ROUNDS)))
    return statistics.median(own), statistics.median(other)


def excess(rounds: list[tuple[float, float]]) -> tuple[float, float, str]:
    """The means, and by how much the first is larger, with its 95% confidence interval."""
    own, other = (statistics.mean(times) for times in zip(*rounds))
    ratio = own / other
    deviation = statistics.stdev(first - ratio * second for first, second in rounds)
    margin = 2 * deviation / other / len(rounds) ** 0.5
    return own, other, f"{ratio - 1:.1%} more, ± {margin * 100:.1f}"


def row(name: str, own: str, other: str, ratio: str) -> None:
    print(f"| {name} | {own} | {other} | {ratio} |", flush=True)


def expect(text: str, measured: Cost) -> Cost:
    if text not in measured.output:
        raise RigError(f"expected {text!r} in:\n{measured.output[-1500:]}")
    return measured


def requests(work: Path) -> None:
    mitmdump = compare.mitmdump()
    with contextlib.ExitStack() as stack:
        url = f"https://{HOST}:{start_origin(stack, work)}{API_PATH}"
        load = [tool("hey"), "-n", str(REQUESTS), "-c", "10", "-m", "POST", "-D", "request.json"]
        load += ["-T", "application/json", "-H", f"Authorization: {TOKEN}", "-host", HOST]
        script = f'{shlex.join(load)} -x "$HTTPS_PROXY" {url}'
        options = "--ca-dir ca --upstream-ca ca.pem --schema openapi.json --record r.jsonl"
        run: list[str | Path] = [TFWIRE, "run", *options.split(), "--overwrite"]
        summary = f"{REQUESTS} exchanges, {REQUESTS} checked against a schema, no findings"

        def measure() -> tuple[float, float]:
            own = expect(summary, cost([*run, "--", "sh", "-c", script], work)).own
            other = compare.measure(["--proxy", mitmdump], "-s 5", "cpu_us_per_request")
            return own / REQUESTS * 1e6, other

        own, other = medians(measure)
    name = "CPU a request, whole job, against mitmdump"
    row(name, f"{own:,.0f} µs", f"{other:,.0f} µs", f"{other / own:.1f} times less")


VAULT_CONFIGURATION = """
terraform {
  required_providers {
    vault = { source = "hashicorp/vault" }
  }
}
variable "number" {}
resource "vault_token_auth_backend_role" "app" {
  count            = var.number
  role_name        = "app-${count.index}"
  allowed_policies = ["deploy", "read-${count.index}"]
  token_period     = 3600
}
"""


def prepare_terraform(work: Path, *parts: str) -> tuple[Path, dict[str, str]]:
    """The lab, with these parts installed, and an environment in which Terraform uses only its mirror."""
    install: list[str | Path] = [ROOT / "scripts/install-lab", "terraform", *parts]
    lab = Path(subprocess.check_output(install, text=True).splitlines()[-1])
    mirror = json.dumps(str(lab / "mirror"))
    (work / "tfrc").write_text(
        f"provider_installation {{\n filesystem_mirror {{ path = {mirror} }}\n}}"
    )
    return lab, {
        "PATH": "/usr/bin:/bin",
        "HOME": str(work),
        "CHECKPOINT_DISABLE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "TF_CLI_CONFIG_FILE": str(work / "tfrc"),
        "TF_CLI_ARGS": "-no-color",
    }


def vault(work: Path) -> None:
    lab, env = prepare_terraform(work, "vault")
    port, terraform = free_port(), lab / "terraform/bin/terraform"
    (work / "main.tf").write_text(VAULT_CONFIGURATION)
    alone = {
        **env,
        "VAULT_ADDR": f"https://127.0.0.1:{port}",
        "VAULT_CACERT": str(work / "vault-ca.pem"),
        "VAULT_TOKEN": "fake-root-token",
    }
    # Go never proxies a loopback address.
    proxied = {**alone, "VAULT_ADDR": f"https://localhost.:{port}"}
    run: list[str | Path] = [TFWIRE, "run", "--", terraform]
    server = [str(lab / "vault/bin/vault"), "server", "-dev-tls", f"-dev-tls-cert-dir={work}"]
    server += [f"-dev-listen-address=127.0.0.1:{port}", "-dev-root-token-id=fake-root-token"]
    with Child([*server, "-dev-no-store-token"], work / "vault.log") as child:
        child.wait_listening(port, 30)
        cost([terraform, "init"], work, alone)

        def apply() -> tuple[float, float]:
            (work / "terraform.tfstate").unlink(missing_ok=True)
            applied = cost([*run, "apply", "-auto-approve", "-var=number=500"], work, proxied)
            return expect("no findings", applied).own, applied.total - applied.own

        def plan() -> tuple[float, float]:
            tapped = cost([*run, "plan", "-var=number=1000"], work, proxied)
            expect("No changes.", expect("no findings", tapped))
            return tapped.total, cost([terraform, "plan", "-var=number=1000"], work, alone).total

        own, other = medians(apply)
        name = "tfwire's processes in an apply of 500 vault resources, against the rest"
        row(name, f"{own:.2f} s", f"{other:.2f} s", f"{own / other:.1%}")
        cost([terraform, "apply", "-auto-approve", "-var=number=1000"], work, alone)
        own, other, more = excess([plan() for _ in range(PLAN_ROUNDS)])
        name = "A clean plan of 1,000 vault resources, against that plan alone"
        row(name, f"{own:.2f} s", f"{other:.2f} s", more)


def against_jq(name: str, arguments: list[str], summary: str, work: Path) -> None:
    parse = [tool("jq"), ".body.text // empty | select(length > 0) | fromjson | empty"]

    def measure() -> tuple[float, float]:
        own = expect(summary, cost([TFWIRE, *arguments], work))
        return own.total, cost([*parse, *arguments[1:]], work).total

    own, other = medians(measure)
    row(
        f"`{arguments[0]}` against jq: {name}",
        f"{own:.2f} s",
        f"{other:.2f} s",
        f"{own / other:.1f}",
    )


def files(work: Path) -> None:
    for name, records in recordings.KINDS.items():
        for file, is_changed in ("old.jsonl", False), ("new.jsonl", True):
            recordings.write(work / file, records(is_changed))
        against_jq(name, ["check", "old.jsonl"], "dropped-value", work)
        against_jq(name, ["diff", "old.jsonl", "new.jsonl"], recordings.CHANGED, work)


def adopt_orphans() -> None:
    """Only then does `cost` count the processes that outlive their parents."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def main() -> None:
    adopt_orphans()
    print("| CPU time | tfwire | The other | Ratio |\n|---|---|---|---|")
    parts = {"requests": requests, "vault": vault, "files": files}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
