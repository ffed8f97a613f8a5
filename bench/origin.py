"""The API that the load goes to: nginx, its certificates, and a schema of its traffic."""

import contextlib
import json
import subprocess
from pathlib import Path
from typing import Any

from process import Child, RigError, free_port, tool

HOST = "localhost"
API_PATH = "/v1/clusters"
TOKEN = "Bearer rig-fake-token-0123456789"
HEADERS = {"Content-Type": "application/json", "Authorization": TOKEN}

# `return` alone would answer before reading the request body. `mirror` makes nginx read it
# first, as a real API does; the static handler's 405 for POST then leads to the reply.
NGINX_CONF = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{ worker_connections 1024; }}
http {{
  access_log off; keepalive_requests 10000000; root .;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {{
    listen 127.0.0.1:{port} ssl http2;
    ssl_certificate origin.pem; ssl_certificate_key origin.key; ssl_protocols TLSv1.2 TLSv1.3;
    default_type application/json;
    location = {path} {{ mirror /sink; alias request.json; error_page 405 = @reply; }}
    location = /sink {{ internal; return 204; }}
    location @reply {{ return 200 '{reply}'; }}
    location = /big {{ default_type application/octet-stream; }}
    location = /hello {{ return 200 '"rig-origin"'; }}
    location / {{ return 404; }}
  }}
}}
"""


def cluster_json(size: int) -> str:
    """A nested document of exactly `size` bytes that conforms to openapi()."""
    doc: dict[str, Any] = {
        "id": "c-0001",
        "name": "bench",
        "region": "eu-west-1",
        "description": "",
        "pools": [],
    }
    while len(json.dumps(doc)) < size - 150:
        i = len(doc["pools"])
        doc["pools"].append(
            {
                "name": f"pool-{i}",
                "size": 3 + i,
                "autoscale": i % 2 == 0,
                "tier": "standard",
                "labels": {"team": "infra", "env": "test"},
            }
        )
    doc["description"] = "x" * (size - len(json.dumps(doc)))
    return json.dumps(doc)


def openapi() -> dict[str, Any]:
    def obj(**props: object) -> dict[str, Any]:
        return {
            "type": "object",
            "required": list(props),
            "properties": props,
            "additionalProperties": False,
        }

    string = {"type": "string"}
    pool = obj(
        name=string,
        size={"type": "integer", "minimum": 1},
        autoscale={"type": "boolean"},
        tier={"type": "string", "enum": ["standard", "premium"]},
        labels={"type": "object", "additionalProperties": string},
    )
    cluster = obj(
        id={"type": "string", "pattern": "^c-[0-9]+$"},
        name=string,
        region=string,
        description=string,
        pools={"type": "array", "items": pool},
    )
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Cluster"}}}
    blob = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    return {
        "openapi": "3.0.3",
        "info": {"title": "rig", "version": "1"},
        "paths": {
            API_PATH: {
                "post": {
                    "requestBody": {"required": True, "content": content},
                    "responses": {"200": {"description": "ok", "content": content}},
                }
            },
            "/big": {"get": {"responses": {"200": {"description": "ok", "content": blob}}}},
        },
        "components": {"schemas": {"Cluster": cluster}},
    }


def make_certs(work: Path) -> None:
    def req(name: str, subject: str, *extra: str) -> None:
        done = subprocess.run(
            [
                tool("openssl"),
                "req",
                "-x509",
                "-newkey",
                "ec",
                "-pkeyopt",
                "ec_paramgen_curve:P-256",
                "-nodes",
                "-days",
                "2",
                "-subj",
                subject,
                "-keyout",
                f"{name}.key",
                "-out",
                f"{name}.pem",
                *extra,
            ],
            cwd=work,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            raise RigError(f"openssl failed: {done.stderr}")

    req("ca", "/CN=rig test CA", "-addext", "keyUsage=critical,keyCertSign")
    req(
        "origin",
        "/CN=localhost",
        "-CA",
        "ca.pem",
        "-CAkey",
        "ca.key",
        "-addext",
        "basicConstraints=CA:FALSE",
        "-addext",
        "extendedKeyUsage=serverAuth",
        "-addext",
        "subjectAltName=DNS:localhost,IP:127.0.0.1",
    )


def start_origin(stack: contextlib.ExitStack, work: Path) -> int:
    """Write certificates and fixtures to `work`, start nginx, return its port."""
    port = free_port()
    make_certs(work)
    (work / "request.json").write_text(cluster_json(1024))
    (work / "openapi.json").write_text(json.dumps(openapi(), indent=1))
    (work / "nginx.conf").write_text(
        NGINX_CONF.format(port=port, path=API_PATH, reply=cluster_json(2048))
    )
    argv = [tool("nginx"), "-p", str(work), "-c", "nginx.conf", "-e", "stderr"]
    stack.enter_context(Child(argv, work / "nginx.log")).wait_listening(port, 5)
    return port
