#!/usr/bin/env python3
"""Checks what `tfwire audit` says of the vault provider against a real Vault.

    bench/audit_truth.py bench/audit/vault-unseen.tf [--questions]

It records the configuration, stops the server and audits. Then it plays each probe with Terraform
against a new server, from the folders that `--output` wrote, and prints what came of it. A probe
that is neither TRUE nor FALSE, as when Vault refuses a made-up value, has to be played by hand.
"""

import argparse
import json
import re
import shutil
import tempfile
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

from audit_lab import TOKEN, Lab, Vault

# What Vault takes where it refuses the audit's made-up values.
VALID = {
    "oid|policy_identifiers": ("1.3.6.1.4.1.2", "1.3.6.1.4.1.3"),
    "required_extensions": ("1.3.6.1.4.1.2:a", "1.3.6.1.4.1.3:b"),
    "ext_key_usage": ("ServerAuth", "ClientAuth"),
    "url|server|point": ("https://a.lab.test/x", "https://b.lab.test/x"),
}


class Referee:
    def __init__(self, lab: Lab, vault: Vault, folder: Path) -> None:
        self.lab, self.vault, self.folder = lab, vault, folder

    def api(self, method: str, path: str, body: object = None, token: str = TOKEN) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers = {"X-Vault-Token": token}
        request = urllib.request.Request(self.vault.address + path, data, headers, method=method)
        try:
            with self.vault.opener().open(request) as answer:
                return json.loads(answer.read() or "{}")
        except urllib.error.HTTPError as refusal:
            return {"refused": refusal.read().decode()}

    def terraform(self, *words: str, token: str = TOKEN) -> tuple[int, str]:
        variables = {"VAULT_TOKEN": token, "VAULT_CACERT": str(self.vault.ca)}
        ran = self.lab.run(self.folder, ["terraform", *words, "-no-color"], variables)
        return ran.returncode, " ".join(ran.stderr.split())[-200:]

    def configure(self, file: Path, attribute: str) -> None:
        text = file.read_text()
        for names, (first, second) in VALID.items():
            if re.search(names, attribute):
                text = text.replace('"probe2"', f'"{first}"').replace('"probe3"', f'"{second}"')
                break
        (self.folder / "main.tf").write_text(text)

    def play(self, steps: Path, probe: Any, finding: Any) -> str:
        attribute, change = probe["attribute"] or "", probe["interference"] or {}
        files = sorted(steps.glob("main.tf*"))
        for file in files:
            self.configure(file, attribute)
            if change.get("kind") == "refused" and file == files[-1]:
                return self.refuse()
            status, error = self.terraform("apply", "-auto-approve")
            if status:
                return f"apply fails: {error}"
        if change.get("kind") == "changed":
            return self.drift(change, probe["configurations"][0]["value"])
        if self.terraform("plan", "-detailed-exitcode")[0] == 2:
            return "the plan is not empty; " + self.held(finding, probe, attribute)
        return "the plan is empty; " + self.held(finding, probe, attribute)

    def held(self, finding: Any, probe: Any, attribute: str) -> str:
        """What Vault has, and what it makes of the configured value if that is sent."""
        trail = " ".join(entry["text"] for entry in finding.get("trail", []))
        found = re.search(r"GET (/\S+)|PUT (/\S+)", trail + finding.get("text", ""))
        if not found:
            return ""
        path = found[1] or found[2]
        before = self.api("GET", path).get("data", {}).get(attribute)
        wanted = probe["configurations"][-1]["value"].get(attribute)
        sent = type(before)() if wanted is None and before is not None else wanted
        refusal = self.write(path, attribute, sent, probe["configurations"][-1]["value"])
        after = self.api("GET", path).get("data", {}).get(attribute)
        said = f"Vault has {before!r:.60}, and {after!r:.60} once {sent!r} is sent {refusal}"
        return ("UNSETTLED: " if after == before else "TRUE: ") + said

    def write(self, path: str, name: str, value: object, configured: Any) -> str:
        held = self.api("GET", path).get("data", {})
        kept = {key: own for key, own in held.items() if configured.get(key)}
        return str(self.api("POST", path, kept | {name: value}).get("refused", ""))[:160]

    def drift(self, change: Any, configured: Any) -> str:
        path, name = change["read"].split()[1], change["pointer"].rsplit("/", 1)[1]
        before = self.api("GET", path).get("data", {}).get(name)
        value = change["value"]
        if value is None and before is not None:
            value = type(before)()
        refusal = self.write(path, name, value, configured)
        after = self.api("GET", path).get("data", {}).get(name)
        if after == before:
            return f"FALSE: Vault keeps {before!r} {refusal}"
        is_seen = self.terraform("plan", "-detailed-exitcode")[0] != 0
        return f"{'FALSE: a' if is_seen else 'TRUE: no'} plan sees {before!r} become {after!r}"

    def refuse(self) -> str:
        policy = 'path "*" { capabilities = ["read", "sudo"] }'
        self.api("PUT", "/v1/sys/policies/acl/reader", {"policy": policy})
        made = self.api("POST", "/v1/auth/token/create", {"policies": ["reader"]})
        status, _ = self.terraform("apply", "-auto-approve", token=made["auth"]["client_token"])
        if status == 0:
            return "TRUE: the refused apply succeeds"
        is_seen = self.terraform("plan", "-detailed-exitcode")[0] != 0
        return "FALSE: it is planned again" if is_seen else "TRUE: it is not planned again"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configuration", type=Path)
    parser.add_argument("--questions", action="store_true", help="play those too")
    parser.add_argument("--tfwire", type=Path, help="in place of the release build")
    parser.add_argument("--audited", type=Path, help="a folder with audit.json and settle/")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lab = Lab(Path(scratch), args.tfwire)
        audited = args.audited or lab.record_vault(args.configuration)
        if not args.audited:
            words = ["audit", "r.jsonl", "--format", "json", "--output", "settle"]
            (audited / "audit.json").write_text(lab.tfwire(audited, words).stdout)
        report = json.loads((audited / "audit.json").read_text())
        with lab.vault() as vault:
            provider = args.configuration.read_text().split('provider "vault"')[0]
            provider += f'provider "vault" {{\n address = "{vault.address}"\n'
            provider += " skip_child_token = true\n}\n"
            referee = Referee(lab, vault, lab.initialised("probe", provider, "provider.tf"))
            mounts = re.findall(
                r'resource "(\w+)" "all" {\n.*toset\((.*)\)', args.configuration.read_text()
            )
            for kind in ["finding", "question"][: 1 + args.questions]:
                for number, found in enumerate(report[kind + "s"], 1):
                    print(f"{kind} {number}", found["type"], found.get("message") or found["text"])
                    for probe in found["probes"]:
                        name = (probe["attribute"] or "all").replace(".", "-")
                        steps = next(audited.glob(f"settle/{kind}-{number}-*")) / name
                        mount(referee, mounts, found["type"], (steps / "main.tf").read_text())
                        print(f"  {name}: {referee.play(steps, probe, found)}", flush=True)
                        referee.terraform("destroy", "-auto-approve", "-refresh=false")
                        (referee.folder / "terraform.tfstate").unlink(missing_ok=True)
            shutil.rmtree(referee.folder)


def mount(referee: Referee, mounts: list[tuple[str, str]], probed: str, text: str) -> None:
    """Mounts anew what the probe's resource lives in, unless it is a mount itself."""
    for resource, kinds in mounts:
        for kind in json.loads(kinds):
            name = f"{kind}-engine" if resource == "vault_mount" else kind
            path = f"/v1/sys/{'mounts' if resource == 'vault_mount' else 'auth'}/{name}"
            if f'"{name}"' in text:
                referee.api("DELETE", path)
                if resource != probed:
                    referee.api("POST", path, {"type": kind})


if __name__ == "__main__":
    main()
