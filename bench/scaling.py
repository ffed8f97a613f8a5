#!/usr/bin/env python3
"""Print the CPU time of each command at a size and at ten times that size. The ratio should be about 10.

    scaling.py TFWIRE [check] [diff] [run] [replay]

`check` and `diff` read generated recordings. `run` and `replay` wrap an apply with the test provider,
on loopback, and count only tfwire's own processes; they need `scripts/install-lab acme`. Start-up
is counted too, so a ratio well below 10 says that the size is small, not that the work is.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import recordings
from process import ROOT, Child, free_port
from whole import adopt_orphans, cost, expect, prepare_terraform

COMMANDS = ["check", "diff", "run", "replay"]
# Other work on the machine only ever adds time, so the least of the rounds counts.
FILE_ROUNDS = 3
RECORDINGS: dict[str, tuple[int, Callable[[int, bool], Iterator[object]]]] = {
    "resources": (50, recordings.many),
    "attributes": (350, recordings.attributes),
    "list items": (1000, recordings.lists),
}
# A provider's attributes are fixed, so the keys of a map stand in for them.
SERVERS = {
    "resources": (50, 'count = SIZE\nname = "web-${count.index}"'),
    "attributes": (
        200,
        """name = "web"
        labels = { for n in flatten([for a in range(10) : range(a, SIZE, 10)]) : "key_${n}" => "value-${n}" }""",
    ),
    "list items": (
        100,
        """name = "web"
        dynamic "disk" {
          for_each = range(SIZE)
          content {
            label   = "disk-${disk.key}"
            size_gb = 10 + disk.key
            unlock  = "fake-${md5(disk.key)}"
          }
        }""",
    ),
}


def row(command: str, kind: str, size: int, small: float, large: float) -> None:
    ratio = large / max(small, 0.01)
    print(f"| {command} | {kind} | {size} | {small:.2f} | {large:.2f} | {ratio:.1f} |", flush=True)


def of_files(tfwire: Path, command: str, work: Path) -> None:
    files, summary = ["old.jsonl"], "dropped-value"
    if command == "diff":
        files, summary = ["old.jsonl", "new.jsonl"], recordings.CHANGED
    for kind, (size, records) in RECORDINGS.items():
        times = []
        for count in size, 10 * size:
            recordings.write(work / "old.jsonl", records(count, False))
            recordings.write(work / "new.jsonl", records(count, True))
            rounds = (cost([tfwire, command, *files], work) for _ in range(FILE_ROUNDS))
            times.append(min(expect(summary, measured).total for measured in rounds))
        row(command, kind, size, *times)


def of_applies(tfwire: Path, work: Path) -> None:
    lab, env = prepare_terraform(work)
    port, terraform = free_port(), lab / "terraform/bin/terraform"
    provider = (ROOT / "tests/e2e/configs/acme.tf").read_text().replace("PROTOCOL", "5")
    (work / "provider.tf").write_text(provider)
    cost([terraform, "init"], work, env)
    routing = ["--connect-to", f"*=127.0.0.1:{port}", "--upstream-ca", "ca.pem"]

    def apply(*arguments: str) -> float:
        (work / "terraform.tfstate").unlink(missing_ok=True)
        argv: list[str | Path] = [tfwire, *arguments, "--", terraform, "apply", "-auto-approve"]
        return expect("Apply complete!", cost(argv, work, env)).own

    api = [str(lab / "acme/bin/acme-api"), "-port", str(port), "-ca", str(work / "ca.pem")]
    with Child(api, work / "api.log") as child:
        child.wait_listening(port, 30)
        for kind, (size, arguments) in SERVERS.items():
            runs, replays = [], []
            for count in size, 10 * size:
                body = arguments.replace("SIZE", str(count))
                server = f'resource "acme_server" "web" {{\nsize = "small"\n{body}\n}}\n'
                (work / "main.tf").write_text(server)
                runs.append(apply("run", "--record", "r.jsonl", "--overwrite", *routing))
                replays.append(apply("replay", "r.jsonl"))
            row("run", kind, size, *runs)
            row("replay", kind, size, *replays)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tfwire", type=Path)
    parser.add_argument("commands", nargs="*", help="default: all; run and replay go together")
    args = parser.parse_args()
    tfwire, commands = args.tfwire.resolve(), set(args.commands or COMMANDS)
    if not commands.issubset(COMMANDS):
        parser.error(f"the commands are {', '.join(COMMANDS)}")
    adopt_orphans()
    print("| Command | Of | N | CPU s at N | At 10 N | Ratio |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for command in sorted(commands & {"check", "diff"}):
            of_files(tfwire, command, Path(folder))
        if commands & {"run", "replay"}:
            of_applies(tfwire, Path(folder))


if __name__ == "__main__":
    main()
