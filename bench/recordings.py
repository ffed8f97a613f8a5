"""Large generated recordings. Each has a flag that is never sent, and a twin with one value changed."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

from origin import cluster_json

CALLS_PER_RESOURCE = 20
TIME = "2026-01-01T00:00:00Z"
HEADER = {"tfwire": 1, "time": TIME, "redacted": True}
CHANGED = "changed-value"


def exchange(number: int, method: str, path: str, sent: str, returned: str) -> Iterator[object]:
    head = {"id": number, "time": TIME, "headers": [["content-type", "application/json"]]}
    request = {"method": method, "url": f"https://api.test/v1/{path}"}
    yield {"kind": "request", **head, **request, "body": {"size": len(sent), "text": sent}}
    answer = {"size": len(returned), "text": returned}
    yield {"kind": "response", **head, "status": 200, "body": answer}


def cluster(index: int, values: dict[str, object], calls: int) -> Iterator[object]:
    """It is created and then polled. Every hundredth gets another `public` than is configured."""
    sent = {**values, "name": f"cluster-{index}"}
    stored = {**sent, "id": f"c-{index:06}", "public": index % 100 == 0}
    first = index * calls + 1
    yield from exchange(first, "POST", "clusters", json.dumps(sent), json.dumps(stored))
    for number in range(first + 1, first + calls):
        yield from exchange(number, "GET", f"clusters/{stored['id']}", "", json.dumps(stored))
    configured = {"value": {**sent, "public": False}}
    identity = {"address": f"acme_cluster.c[{index}]", "type": "acme_cluster", "action": "create"}
    steps = {"configured": configured, "planned": configured, "new": {"value": stored}}
    yield {"kind": "resource", **identity, **steps}


def many(count: int, is_changed: bool = False) -> Iterator[object]:
    values = json.loads(cluster_json(600))
    del values["id"]
    yield HEADER
    for index in range(count):
        change = {"region": CHANGED} if is_changed and index == 7 else {}
        yield from cluster(index, {**values, **change}, CALLS_PER_RESOURCE)


def policy(is_changed: bool) -> Iterator[object]:
    statements = [
        {
            "Sid": f"Rule{n}",
            "Effect": "Allow",
            "Action": ["store:Get", "store:List"],
            "Resource": CHANGED if is_changed and n == 7 else f"arn:acme:store:::bucket-{n}/*",
        }
        for n in range(16_000)
    ]
    yield HEADER
    yield from cluster(0, {"policy": json.dumps({"Statement": statements})}, 2)


def attributes(count: int, is_changed: bool) -> Iterator[object]:
    values: dict[str, object] = {f"setting_{n}": f"value-{n}" for n in range(count)}
    yield HEADER
    yield from cluster(0, {**values, "setting_7": CHANGED} if is_changed else values, 5)


def lists(count: int, is_changed: bool) -> Iterator[object]:
    rules = [
        {"port": n, "host": CHANGED if is_changed and n == 7 else f"h{n}.test", "open": n % 2 == 0}
        for n in range(count)
    ]
    yield HEADER
    yield from cluster(0, {"rules": rules, "hosts": [f"peer-{n}.test" for n in range(count)]}, 5)


KINDS: dict[str, Callable[[bool], Iterator[object]]] = {
    "5,000 resources": lambda is_changed: many(5000, is_changed),
    "one 2 MB policy": policy,
    "lists of 10,000 items": lambda is_changed: lists(10_000, is_changed),
}


def write(path: Path, lines: Iterator[object]) -> Path:
    with path.open("w") as out:
        out.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    return path
