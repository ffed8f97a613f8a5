#!/usr/bin/env python3
"""Load rig for TLS-intercepting proxies. Linux; needs nginx, hey and openssl on PATH.

Starts an HTTPS origin (nginx, h1 + h2) and the proxy on free loopback ports, POSTs 1 KB of
JSON for a 2 KB JSON reply, prints one JSON line of figures and stops all that it started.

    rig.py --direct
    rig.py --proxy 'floor/target/release/floor {port} {origin_ca} {dir}'

Placeholders: {port} to listen on, {origin_ca} to trust, {dir} an empty scratch folder,
{spec} an OpenAPI document that the traffic conforms to, {origin} the origin's base URL.

The proxy must route by the CONNECT target; the rig checks that before it sends any load.
CPU and RSS are summed over the proxy's process group; CPU is utime+stime in 10 ms ticks.
Latencies are absolute: subtract a --direct run for added latency. hey does not verify
certificates. Exit status: 0 clean, 1 some requests failed, 2 the run could not be made.
"""

import argparse
import contextlib
import http.client
import json
import os
import shlex
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from origin import API_PATH, HEADERS, HOST, TOKEN, cluster_json, start_origin
from process import Child, RigError, free_port, tool

MB = 1 << 20


class Route:
    """How a client reaches the origin: directly, or by CONNECT."""

    def __init__(self, origin_port: int, proxy_port: int = 0) -> None:
        self.origin_port, self.proxy_port = origin_port, proxy_port

    def hey_args(self) -> list[str]:
        via = ["-x", f"http://127.0.0.1:{self.proxy_port}"] if self.proxy_port else []
        # hey copies Host into SNI, port and all, which rustls rejects: so send a bare Host.
        return [*via, "-host", HOST, f"https://{HOST}:{self.origin_port}{API_PATH}"]

    def connection(self, timeout: float, alpn: str = "http/1.1") -> http.client.HTTPSConnection:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # as hey: the proxy's CA is unknown here
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        tls.set_alpn_protocols([alpn])
        conn = http.client.HTTPSConnection(
            "127.0.0.1", self.proxy_port or self.origin_port, timeout=timeout, context=tls
        )
        if self.proxy_port:
            conn.set_tunnel(HOST, self.origin_port)
        return conn


def start_proxy(
    stack: contextlib.ExitStack, work: Path, template: str, origin_port: int
) -> tuple[Child, int]:
    """Start the command template, return (Child, port)."""
    port = free_port()
    (work / "proxy").mkdir()
    values = {
        "port": port,
        "origin_ca": work / "ca.pem",
        "dir": work / "proxy",
        "spec": work / "openapi.json",
        "origin": f"https://{HOST}:{origin_port}",
    }
    argv = shlex.split(template)
    for key, value in values.items():
        argv = [word.replace("{" + key + "}", str(value)) for word in argv]
    return stack.enter_context(Child(argv, work / "proxy.log")), port


def probe(route: Route, work: Path) -> bool:
    """One checked exchange. Returns whether TLS was intercepted and not merely tunnelled."""
    with contextlib.closing(route.connection(5)) as conn:
        conn.connect()
        leaf = conn.sock.getpeercert(binary_form=True)
        conn.request("POST", API_PATH, cluster_json(1024), HEADERS)
        reply = conn.getresponse()
        body = reply.read()
    if reply.status != 200 or json.loads(body) != json.loads(cluster_json(2048)):
        raise RigError(f"first exchange failed: {reply.status} {body[:300]!r}")
    return leaf not in (None, ssl.PEM_cert_to_DER_cert((work / "origin.pem").read_text()))


def check_routing(route: Route, h2: bool) -> None:
    """hey's Host has no port, so a proxy that routed by Host would send the load to port 443.

    Refuse such a proxy first: name a closed port of our own in Host and expect the origin.
    """
    with (
        socket.socket() as decoy,
        contextlib.closing(route.connection(3, "h2" if h2 else "http/1.1")) as conn,
    ):
        decoy.bind(("127.0.0.1", 0))
        host = f"{HOST}:{decoy.getsockname()[1]}".encode()
        conn.connect()
        if not h2:
            conn.sock.sendall(b"GET /hello HTTP/1.1\r\nHost: %s\r\n\r\n" % host)
        elif conn.sock.selected_alpn_protocol() != "h2":
            raise RigError("the proxy did not agree to HTTP/2")
        else:  # preface, empty SETTINGS, HEADERS of GET https /hello host
            block = b"\x82\x87\x04\x06/hello\x01%c%s" % (len(host), host)
            conn.sock.sendall(
                b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
                b"\0\0%c\1\5\0\0\0\1%s" % (len(block), block)
            )
        seen = b""
        with contextlib.suppress(OSError):
            while b"rig-origin" not in seen and len(seen) < MB and (chunk := conn.sock.recv(4096)):
                seen += chunk
    if b"rig-origin" not in seen:
        raise RigError("the proxy must route by the CONNECT target, not by the Host header")


def start_load(route: Route, work: Path, args: argparse.Namespace, count: int) -> Child:
    # hey's own reports round to 0.1 ms; -o also takes a template, which gives raw figures.
    argv = [
        tool("hey"),
        "-n",
        str(count),
        "-c",
        str(args.concurrency),
        "-t",
        "3",
        "-m",
        "POST",
        "-T",
        "application/json",
        "-H",
        f"Authorization: {TOKEN}",
        "-D",
        str(work / "request.json"),
        "-o",
        "{{jsonify .}}",
    ]
    argv += ["-h2"] * args.h2 + ["-disable-keepalive"] * args.no_keepalive
    return Child(argv + route.hey_args(), work / "hey.log")


def run_load(
    route: Route, work: Path, args: argparse.Namespace, count: int, seconds: float
) -> tuple[int, dict[str, float]]:
    """Send `count` requests or stop after `seconds`; return (completed, figures)."""
    with start_load(route, work, args, count) as hey:
        try:
            hey.proc.wait(seconds)
        except subprocess.TimeoutExpired:
            hey.proc.send_signal(signal.SIGINT)  # hey finishes what is in flight, then reports
            hey.proc.wait(5)
    try:
        report = json.loads(hey.log.read_text().splitlines()[-1])
    except (ValueError, IndexError):
        raise hey.fail("gave no report") from None
    lats = sorted(t for t, code in zip(report["Lats"], report["StatusCodes"]) if code == 200)
    if not lats:
        raise RigError(f"no request succeeded: {report['StatusCodeDist']} {report['ErrorDist']}")
    return len(lats), {
        "requests": report["NumRes"],
        "errors": report["NumRes"] - len(lats),
        "rps": round(len(lats) / (report["Total"] / 1e9)),
        "p50_ms": round(lats[len(lats) // 2] * 1e3, 3),
        "p99_ms": round(lats[len(lats) * 99 // 100] * 1e3, 3),
    }


def download(route: Route, work: Path, size: int) -> tuple[float, float]:
    """Fetch one body of `size` bytes; return (seconds to headers, seconds in all)."""
    with open(work / "big", "wb") as f:
        f.truncate(size)
    with contextlib.closing(route.connection(60)) as conn:
        start, got = time.monotonic(), 0
        conn.request("GET", "/big")
        reply = conn.getresponse()
        first = time.monotonic() - start
        while time.monotonic() - start < 120 and (chunk := reply.read(MB)):
            got += len(chunk)
    if reply.status != 200 or got != size:
        raise RigError(f"big body: status {reply.status}, {got} of {size} bytes")
    return first, time.monotonic() - start


def measure(args: argparse.Namespace, stack: contextlib.ExitStack, work: Path) -> dict[str, Any]:
    origin_port = start_origin(stack, work)
    out = {
        "name": args.name or ("direct" if args.direct else "proxy"),
        "concurrency": args.concurrency,
        "keepalive": not args.no_keepalive,
        "h2": args.h2,
        "cpu_us_per_request": None,
        "peak_rss_mb": None,
    }
    proxy, route = None, Route(origin_port)
    if args.proxy:
        proxy, port = start_proxy(stack, work, args.proxy, origin_port)
        route = Route(origin_port, port)
        out["startup_ms"] = round(proxy.wait_listening(port, args.start_timeout) * 1e3)
        cpu, rss, _ = proxy.settled_usage()
        out.update(startup_cpu_ms=round(cpu * 1e3), idle_rss_mb=round(rss, 1))
    out["intercepted"] = probe(route, work)
    if proxy:
        check_routing(route, args.h2)

    run_load(route, work, args, max(args.warmup, args.concurrency), args.seconds / 4)
    before = proxy.settled_usage()[0] if proxy else 0
    completed, figures = run_load(route, work, args, args.requests, args.seconds)
    out.update(figures)
    if proxy:
        cpu, rss, peak = proxy.settled_usage()
        out.update(
            cpu_us_per_request=round((cpu - before) / completed * 1e6, 1),
            end_rss_mb=round(rss, 1),
            peak_rss_mb=round(peak, 1),
        )

    if args.big_mb:
        first, total = download(route, work, args.big_mb * MB)
        out.update(big_first_byte_ms=round(first * 1e3, 1), big_s=round(total, 2))
        if proxy:
            after, _, peak = proxy.settled_usage(30)
            out.update(big_cpu_s=round(after - cpu, 2), big_peak_rss_mb=round(peak, 1))
    out["loadavg"] = round(os.getloadavg()[0], 1)
    return out


def parse_args() -> argparse.Namespace:
    p = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    mode = p.add_mutually_exclusive_group(required=True)
    mode.add_argument("--direct", action="store_true", help="no proxy")
    mode.add_argument("--proxy", metavar="TEMPLATE", help="proxy command (not run by a shell)")
    p.add_argument("--name", help="label in the output")
    p.add_argument("-c", "--concurrency", type=int, default=10, help="default %(default)s")
    p.add_argument(
        "-n", "--requests", type=int, default=100_000, help="at most; default %(default)s"
    )
    p.add_argument("-s", "--seconds", type=float, default=4, help="at most; default %(default)s")
    p.add_argument(
        "--warmup", type=int, default=500, help="unmeasured requests; default %(default)s"
    )
    p.add_argument("--no-keepalive", action="store_true", help="a new connection per request")
    p.add_argument("--h2", action="store_true", help="the client offers HTTP/2")
    p.add_argument("--big-mb", type=int, default=0, help="afterwards pass one body of this size")
    p.add_argument("--start-timeout", type=float, default=10, help="seconds; default %(default)s")
    p.add_argument("--keep", action="store_true", help="keep the work folder and name it on stderr")
    args = p.parse_args()
    if not 0 < args.concurrency <= args.requests <= 1_000_000:  # hey keeps 1M samples
        p.error("need 0 < concurrency <= requests <= 1000000")
    return args


def main() -> int:
    args = parse_args()
    for sig in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(sig, lambda number, _: sys.exit(128 + number))
    try:
        with contextlib.ExitStack() as stack:
            work = Path(tempfile.mkdtemp(prefix="rig-"))
            if args.keep:
                print(f"rig: work folder {work}", file=sys.stderr)
            else:
                stack.callback(shutil.rmtree, work, ignore_errors=True)
            out = measure(args, stack, work)
    except (
        RigError,
        OSError,
        ValueError,
        http.client.HTTPException,
        subprocess.TimeoutExpired,
    ) as error:
        print(f"rig: {error}", file=sys.stderr)
        return 2
    print(json.dumps(out))
    return 1 if out["errors"] else 0


if __name__ == "__main__":
    sys.exit(main())
