"""Run the compose stack with no container engine, and compare its scores with a local run's.

    sudo .venv/bin/python -m tests.deployment.stack FOLDER PYTHON

FOLDER stands for the containers' file system. The Dockerfile's install commands, and then each
service's command and health check, run there as `nobody`, who must be able to run PYTHON. Each
service has a network namespace of its own. This needs Linux, iproute2, curl and wget.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from graphlib import TopologicalSorter
from pathlib import Path

import pandas as pd

from tests.deployment import files
from tests.deployment.hosts import hosts
from tests.programs import conda_program

NOBODY = 65534
_AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
_PATHS = r"(?<![\w/])(/opt/racecourse|/home/racecourse|/var/lib/racecourse|/data\b)"
#: What the postgres image does with its settings.
_POSTGRES = """
[ -d /data/db ] || initdb -D /data/db -U "$POSTGRES_USER" --auth=scram-sha-256 -E UTF8 \\
    --pwfile=<(echo "$POSTGRES_PASSWORD") &&
    echo "CREATE DATABASE $POSTGRES_USER" | postgres --single -D /data/db postgres &&
    echo "host all all all scram-sha-256" >>/data/db/pg_hba.conf
exec postgres -D /data/db -c listen_addresses='*' -c unix_socket_directories=
"""


def owned(folder):
    folder.mkdir(parents=True, exist_ok=True)
    os.chown(folder, NOBODY, NOBODY)
    return folder


def install(root, python):
    """Run the `uv` commands of the Dockerfile's build stage on the build context alone."""
    build, source = files.dockerfile_stages()[-2], owned(root / "src")
    env = files.stage_environment(build) | {"HOME": str(source), "UV_PYTHON": python}
    env["UV_PROJECT_ENVIRONMENT"] = str(owned(root / "opt"))
    env["PATH"] = f"{root}:{os.defpath}"
    shutil.copy(Path(sys.executable).with_name("uv"), root)
    for kind, rest in build:
        if kind == "COPY":
            names = files.build_context() if rest == ". ." else rest.split()[:-1]
            subprocess.run(["cp", "-R", *names, source], cwd=files.ROOT, check=True)
        elif kind == "RUN" and rest.startswith("uv "):
            subprocess.run(["chown", "-R", str(NOBODY), source], check=True)
            command = [*_AS_NOBODY, *rest.split(), "--quiet"]
            subprocess.run(command, cwd=source, env=os.environ | env, check=True)
    shutil.rmtree(source)
    # In the image it belongs to root, so nothing can write to it, Numba's cache included.
    subprocess.run(["chown", "-hR", "0:0", root / "opt"], check=True)


class Stack:
    """The compose file's services, each as processes on a host of its own."""

    def __init__(self, root):
        self.root, self.running = root, {}
        self.services = files.compose_services(files.make_env(root))
        self.studies = shutil.copytree(
            files.DOCKER / "studies", root / "studies", dirs_exist_ok=True
        )
        os.environ["RACECOURSE_CACHE"] = str(root / "programs")
        version = {name: self.services[name]["image"].split(":")[1] for name in ("postgres", "s3")}
        self.programs = [
            conda_program(f"postgresql={version['postgres']}", "postgres").parent,
            conda_program(f"seaweedfs={version['s3']}", "weed").parent,
        ]
        (root / "programs").chmod(0o755)
        self.services["postgres"]["command"] = ["bash", "-c", _POSTGRES]
        self.services["s3"]["command"].insert(0, "weed")
        needs = {name: service.get("depends_on", ()) for name, service in self.services.items()}
        self.containers = {
            name + str(number or ""): self.services[name]
            for name in TopologicalSorter(needs).static_order()
            for number in range(self.services[name].get("deploy", {}).get("replicas", 1))
        }

    @contextmanager
    def up(self):
        with ExitStack() as stack:
            self.hosts = stack.enter_context(hosts(self.containers, [socket.gethostname()]))
            for name, service in self.containers.items():
                if service["restart"] != "no":
                    stack.callback(self.stop, name)
                    self.start(name)
                elif "profiles" not in service:
                    self.run(name, *service["command"])
            yield self

    def start(self, name):
        service, log = self.containers[name], self.root / f"{name}.log"
        with log.open("a") as out:
            process = subprocess.Popen(**self.on(name, service["command"]), stdout=out, stderr=out)
        self.running[name] = process
        check = service.get("healthcheck", {"test": ["CMD", "true"]})["test"][1:]
        deadline = time.monotonic() + 180
        while subprocess.run(**self.on(name, check), capture_output=True).returncode:
            assert process.poll() is None, f"{name} has stopped. See {log}."
            assert time.monotonic() < deadline, f"{name} is not healthy. See {log}."
            time.sleep(0.5)
        print(f"{name} is up.", flush=True)

    def stop(self, name):
        self.running[name].terminate()
        self.running[name].wait(60)

    def run(self, name, *command):
        done = subprocess.run(**self.on(name, command), capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def on(self, name, command):
        """How to run a command in a container, with the container's paths moved into FOLDER."""
        service, own = self.containers[name], owned(self.root / "containers" / name)
        mounts = {volume["target"]: volume["source"] for volume in service.get("volumes", ())}

        def folder(match):
            if match[1] == "/opt/racecourse":
                return str(self.root / "opt")
            volume = mounts.get(match[1])
            return str(owned(self.root / "volumes" / volume if volume else own / match[1][1:]))

        ours = service["image"].startswith("racecourse")
        env = files.stage_environment(files.dockerfile_stages()[-1]) if ours else {}
        path = env.get("PATH") or ":".join([*map(str, self.programs), "$PATH"])
        env |= service.get("environment", {}) | {"PATH": path.replace("$PATH", os.defpath)}
        return {
            "args": [*self.hosts[name], *_AS_NOBODY, *(re.sub(_PATHS, folder, w) for w in command)],
            "env": {key: re.sub(_PATHS, folder, value) for key, value in env.items()},
            "cwd": self.studies if "/studies" in mounts else own,
            "stdin": subprocess.DEVNULL,
        }


def compare(stack):
    """Start the nightly deployment's run, and then the same study with no server and no cluster."""
    out = owned(stack.root / "out")
    stack.run("racecourse", "prefect", "deployment", "run", "nightly/example", "--watch")
    stack.run("racecourse", "racecourse", "export", f"--out={out}/stack.parquet")
    alone = ["env", "-u", "PREFECT_API_URL", f"RACECOURSE_STORE={out}/store", "racecourse"]
    stack.run("racecourse", *alone, "run", files.EXAMPLE.name)
    stack.run("racecourse", *alone, "export", f"--out={out}/local.parquet")
    ours, local = (
        pd.read_parquet(out / f"{name}.parquet").drop(columns="seconds")
        for name in ("stack", "local")
    )
    assert set(ours["status"]) == {"ok"}
    pd.testing.assert_frame_equal(ours, local, rtol=0, atol=1e-10)
    gap = (ours.select_dtypes(float) - local.select_dtypes(float)).abs().max(axis=None)
    print(f"{len(ours):,} rows of scores differ from a local run's by at most {gap:g}.")


def main(folder, python):
    root = Path(folder).absolute()
    root.mkdir()
    install(root, python)
    with Stack(root).up() as stack:
        compare(stack)


if __name__ == "__main__":
    main(*sys.argv[1:])
