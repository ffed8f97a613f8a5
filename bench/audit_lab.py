"""The lab's Terraform and Vault, for the scripts that measure `tfwire audit`."""

import contextlib
import os
import ssl
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from process import TFWIRE, RigError, free_port

TOKEN = "fake-root-token"


@dataclass
class Vault:
    port: int
    ca: Path

    @property
    def address(self) -> str:
        return f"https://127.0.0.1:{self.port}"

    def opener(self) -> urllib.request.OpenerDirector:
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.ca))
        return urllib.request.build_opener(urllib.request.ProxyHandler({}), tls)


class Lab:
    """Runs programs below `scratch`, with no inherited variables."""

    def __init__(self, scratch: Path, program: Path | None) -> None:
        self.root = Path(os.environ.get("TFWIRE_LAB", Path.home() / ".cache/tfwire-lab"))
        self.scratch, self.program = scratch, (program or TFWIRE).resolve()
        mirror = f'filesystem_mirror {{ path = "{self.root}/mirror" }}'
        (scratch / "tfrc").write_text(f"provider_installation {{\n{mirror}\n}}\n")
        self.variables = {
            "PATH": f"{self.root}/terraform/bin:/usr/bin:/bin",
            "HOME": str(scratch),
            "TF_CLI_CONFIG_FILE": str(scratch / "tfrc"),
            "CHECKPOINT_DISABLE": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def run(
        self, folder: Path, words: list[str], more: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        variables = self.variables | (more or {})
        return subprocess.run(
            words, cwd=folder, env=variables, capture_output=True, text=True, check=False
        )

    def tfwire(self, folder: Path, words: list[str]) -> subprocess.CompletedProcess[str]:
        ran = self.run(folder, [str(self.program), *words])
        if ran.returncode > (words[0] == "audit"):
            raise RigError(ran.stderr[-1500:])
        return ran

    def initialised(self, name: str, configuration: str, file: str = "main.tf") -> Path:
        folder = self.scratch / name
        folder.mkdir()
        (folder / file).write_text(configuration)
        self.run(folder, ["terraform", "init"]).check_returncode()
        return folder

    @contextlib.contextmanager
    def vault(self) -> Iterator[Vault]:
        port = free_port()
        folder = self.scratch / f"vault-{port}"
        folder.mkdir()
        words = [str(self.root / "vault/bin/vault"), "server", "-dev-tls", "-dev-no-store-token"]
        words += ["-dev-tls-cert-dir=.", "-dev-tls-san=vault.lab.test"]
        words += [f"-dev-listen-address=127.0.0.1:{port}", f"-dev-root-token-id={TOKEN}"]
        with open(folder / "log", "wb") as log:
            server = subprocess.Popen(words, cwd=folder, env=self.variables, stdout=log, stderr=log)
        try:
            while "Root Token" not in (folder / "log").read_text():
                if server.poll() is not None:
                    raise RigError((folder / "log").read_text())
                time.sleep(0.1)
            yield Vault(port, folder / "vault-ca.pem")
        finally:
            server.kill()
            server.wait()

    def record_vault(self, configuration: Path) -> Path:
        """A folder with the apply and a plan in `r.jsonl`. The server is stopped again."""
        folder = self.initialised(configuration.stem, configuration.read_text())
        with self.vault() as vault:
            words = ["run", "--record", "r.jsonl", "--upstream-ca", str(vault.ca)]
            words += ["--connect-to", f"*=127.0.0.1:{vault.port}", "--", "sh", "-c"]
            self.tfwire(folder, [*words, "terraform apply -auto-approve && terraform plan"])
        return folder
