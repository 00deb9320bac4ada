"""The Compose file, run as processes.

`docker-compose config` validates and resolves the file. Each service's command, environment and health check
then run as they stand there, with only host names, ports and the data volume moved to this machine.
PostgreSQL is started with the file's user and password in place of its image's entry point. No container is
built or run. It needs `docker-compose` on the PATH.
"""

import json
import os
import re
import secrets
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx2

from benchmarks.report import Table
from tests.support.cases import write_image
from tests.support.processes import free_port, kill_tree, wait_until
from tests.support.server import ACINUS
from tests.support.services import Postgres, program
from tests.support.slides import upload

COMPOSE = ["docker-compose", "--file", str(Path(__file__).parents[1] / "docker-compose.yml"), "config"]
SECRETS = ("POSTGRES_PASSWORD", "REDIS_PASSWORD")


class Services:
    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.postgres = stack.enter_context(Postgres())
        self.web_port = free_port()
        self.passwords = {name: secrets.token_hex() for name in SECRETS}
        text = subprocess.check_output(
            [*COMPOSE, "--format", "json"], env=os.environ | self.passwords, text=True
        )
        moved = {
            "@postgres:": "@127.0.0.1:",
            "@redis:": "@127.0.0.1:",
            "5432": self.postgres.port,
            "6379": free_port(),
            "8000": self.web_port,
            "/data": self.folder / "data",
        }
        pattern = r'@postgres:|@redis:|\b(5432|6379|8000)\b|(?<=")/data(?=")'
        self.config = json.loads(re.sub(pattern, lambda found: str(moved[found[0]]), text))["services"]

    def start(self, name: str, command: list[str] | None = None) -> subprocess.Popen[bytes]:
        path = os.pathsep.join(
            [str(ACINUS.parent), str(Path(program("pg_isready")).parent), os.environ["PATH"]]
        )
        environment = {"PATH": path, "ACINUS_ENCODER": "none", **self.config[name]["environment"]}
        with (self.folder / f"{name}.log").open("a") as log:
            process = subprocess.Popen(
                command or self.config[name]["command"],
                env=environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        self.stack.callback(kill_tree, process)
        return process

    def becomes_healthy(self, name: str) -> bool:
        kind, *test = self.config[name]["healthcheck"]["test"]
        command = ["sh", "-c", *test] if kind == "CMD-SHELL" else test
        return wait_until(lambda: self.start(name, command).wait() == 0, seconds=180)

    def create_database(self) -> None:
        self.postgres.execute(f"ALTER ROLE acinus PASSWORD '{self.passwords['POSTGRES_PASSWORD']}'")
        self.postgres.execute("CREATE DATABASE acinus")
        rules = "host acinus all 127.0.0.1/32 scram-sha-256\nhost postgres all 127.0.0.1/32 trust\n"
        (self.postgres.folder / "db" / "pg_hba.conf").write_text(rules)
        self.postgres.execute("SELECT pg_reload_conf()")


def analyses_an_upload(services: Services) -> bool:
    link = re.findall(r"http\S+/setup/\S+", (services.folder / "web.log").read_text())[0]
    origin = f"http://127.0.0.1:{services.web_port}"
    write_image(services.folder / "field.png")
    with httpx2.Client(base_url=origin, headers={"Origin": origin}, timeout=60) as client:
        client.post(link, data={"username": "admin", "password": secrets.token_hex()})
        uploaded = upload(client, "field.png", (services.folder / "field.png").read_bytes())
        case = client.post("/api/v1/cases", json={"uploads": [uploaded], "mpp": 0.5}).json()[0]["case"]
        return wait_until(
            lambda: client.get(f"/api/v1/cases/{case['id']}").json()["state"] == "analysed", seconds=180
        )


def measure(data: Path) -> list[Table]:
    bare = {name: value for name, value in os.environ.items() if name not in SECRETS}
    without_secrets = subprocess.run(
        [*COMPOSE[:1], "--env-file", os.devnull, *COMPOSE[1:]], env=bare, capture_output=True
    )
    checks = {"`config` refuses the file without both passwords": b"Set it in .env" in without_secrets.stderr}
    with ExitStack() as stack:
        services = Services(stack)
        published = {
            name: each["ports"][0]["host_ip"] for name, each in services.config.items() if "ports" in each
        }
        checks["only the web port is published, on loopback"] = published == {"web": "127.0.0.1"}
        services.create_database()
        services.start("redis")
        checks |= {f"{name} is healthy": services.becomes_healthy(name) for name in ("postgres", "redis")}
        checks["migrate succeeds"] = services.start("migrate").wait() == 0
        processes = [services.start(name) for name in ("web", "worker")]
        checks |= {f"{name} is healthy": services.becomes_healthy(name) for name in ("web", "worker")}
        checks["the link in the log creates the admin, and an upload is analysed"] = analyses_an_upload(
            services
        )
        for process in processes:
            process.terminate()
        checks["SIGTERM stops web and worker in 10 s"] = all(process.wait(10) == 0 for process in processes)
    return [
        Table(
            "Checks", ["Check", "Holds"], [[name, "yes" if held else "NO"] for name, held in checks.items()]
        )
    ]
