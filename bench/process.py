"""Child processes, and what they use of the machine."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parent.parent
TFWIRE = ROOT / "target/release/tfwire"
# Children must not chain to whatever proxy the caller's shell names.
ENV = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}


class RigError(Exception):
    """The run could not be made."""


def tool(name: str) -> str:
    path = shutil.which(name, path=ENV.get("PATH", "") + ":/usr/sbin")
    if not path:
        raise RigError(f"{name} not found (Debian: apt-get install {name})")
    return path


def free_port() -> int:
    with socket.socket() as s:
        s.bind(("127.0.0.1", 0))
        return int(s.getsockname()[1])


class Child:
    """A process in a group of its own, logging to a file; the group ends with the `with`."""

    def __init__(self, argv: list[str], log: Path) -> None:
        self.name, self.log, self.started = Path(argv[0]).name, log, time.monotonic()
        with open(log, "wb") as out:
            self.proc = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                env=ENV,
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        for sig in signal.SIGTERM, signal.SIGKILL:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.proc.pid, sig)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.proc.wait(2)

    def fail(self, what: str) -> RigError:
        return RigError(f"{self.name} {what}\n{self.log.read_text(errors='replace')[-1500:]}")

    def wait_listening(self, port: int, timeout: float) -> float:
        """Seconds from spawn until the port accepts."""
        while time.monotonic() - self.started < timeout:
            if self.proc.poll() is not None:
                raise self.fail(f"exited with status {self.proc.returncode}")
            with socket.socket() as s:
                if s.connect_ex(("127.0.0.1", port)) == 0:
                    return time.monotonic() - self.started
            time.sleep(0.002)
        raise self.fail(f"did not listen on port {port} within {timeout} s")

    def usage(self) -> tuple[float, float, float]:
        """(CPU seconds, RSS MB, peak RSS MB) of the group."""
        ticks, kb = 0, {"VmRSS:": 0, "VmHWM:": 0}
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if os.getpgid(int(pid)) != self.proc.pid:
                    continue
                stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                ticks += sum(map(int, stat[11:15]))  # utime, stime, cutime, cstime
                for line in Path(f"/proc/{pid}/status").read_text().splitlines():
                    if line[:6] in kb:
                        kb[line[:6]] += int(line.split()[1])
        return ticks / os.sysconf("SC_CLK_TCK"), kb["VmRSS:"] / 1024, kb["VmHWM:"] / 1024

    def settled_usage(self, timeout: float = 20) -> tuple[float, float, float]:
        """usage() once CPU time stops rising, so that deferred work (recording) is counted."""
        deadline, last = time.monotonic() + timeout, self.usage()
        while True:
            time.sleep(0.15)
            now = self.usage()
            if self.proc.poll() is not None:
                raise self.fail(f"exited with status {self.proc.returncode}")
            if now[0] == last[0] or time.monotonic() > deadline:
                return now
            last = now
