"""The compose file's services, as containers of the image, each on a host of its own.

conda-forge's PostgreSQL and SeaweedFS stand in for their images, which only a registry has.
"""

import os
import shutil
import time
from contextlib import contextmanager
from graphlib import TopologicalSorter

from racecourse.budget import conda
from tests.deployment import files
from tests.deployment.hosts import hosts

#: What the postgres image does with its settings.
_POSTGRES = """
cd /var/lib/postgresql/data
initdb -D . -U "$POSTGRES_USER" --auth=scram-sha-256 -E UTF8 --pwfile=<(echo "$POSTGRES_PASSWORD")
echo "CREATE DATABASE $POSTGRES_USER" | postgres --single -D . postgres
echo "host all all all scram-sha-256" >>pg_hba.conf
exec postgres -D . -c listen_addresses='*' -c unix_socket_directories=
"""


def owned(folder, image):
    folder.mkdir(parents=True, exist_ok=True)
    os.chown(folder, int(image.config["User"]), -1)
    return folder


@contextmanager
def compose_up(image, shell):
    """Start the services in order, and yield a function that is `docker compose run racecourse`."""
    services = files.compose_services(files.make_env(shell.folder))
    services["postgres"]["command"] = ["bash", "-ec", _POSTGRES]
    services["s3"]["command"].insert(0, "weed")
    shutil.copytree(files.DOCKER / "studies", shell.folder / "studies")
    needs = {name: service.get("depends_on", ()) for name, service in services.items()}
    replicas = {
        name + str(number or ""): services[name]
        for name in TopologicalSorter(needs).static_order()
        for number in range(services[name].get("deploy", {}).get("replicas", 1))
    }
    with hosts(replicas, [services["worker"]["hostname"]]) as on:

        def container(name):
            program, *start = *on[name], *_container(image, shell, name, replicas[name])
            return lambda *command: shell.start(*start, *command, program=program)

        def bring_up(name, service):
            process = container(name)(*service["command"])
            if service["restart"] == "no":
                shell.finish(process)
            elif check := service.get("healthcheck", {}).get("test"):
                # Beside it, since buildah cannot run two commands at once in one container.
                probe, deadline = container(name), time.monotonic() + 300
                while probe(*check[1:]).wait():
                    running = process.poll() is None and time.monotonic() < deadline
                    assert running, process.out() + process.err()
                    time.sleep(2)

        try:
            for name, service in replicas.items():
                if "profiles" not in service:
                    bring_up(name, service)
            yield lambda *command: shell.finish(container("racecourse")(*command))
        finally:
            shell.close()


def _container(image, shell, name, service):
    env = service.get("environment", {}) | {"SHELL_MARK": shell.mark}
    mounts = {}
    for volume in service.get("volumes", ()):
        folder = "studies" if volume["type"] == "bind" else f"volumes/{volume['source']}"
        target = volume["target"] + (":ro" if volume.get("read_only") else "")
        mounts[target] = owned(shell.folder / folder, image)
    if package := {"postgres": "postgresql", "s3": "seaweedfs"}.get(name):
        prefix = shell.folder / package
        if not prefix.exists():
            conda.install(f"{package}={service['image'].split(':')[1]}", prefix)
        mounts[prefix] = prefix
        env["PATH"] = f"{prefix}/bin:/usr/bin"
    return image.container(env, mounts, f"--hostname={service.get('hostname', name)}")
