"""Hosts on one machine: network namespaces on a bridge, with no route to anywhere else."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def hosts(names, aliases=()):
    """Yield, for each name, the start of a command that runs on that host. This needs root.

    The hosts know each other by name, and each knows itself by `aliases` too.
    """
    with ExitStack() as stack:

        def namespace(name):
            space = f"racecourse-{os.getpid()}-{name}"
            _ip(f"netns add {space}")
            stack.callback(_ip, f"netns delete {space}")
            return space

        switch = namespace("switch")
        _ip(f"-n {switch} link add lan up type bridge")
        addresses = {name: f"10.77.0.{number}" for number, name in enumerate(names, 1)}
        known = "".join(f"{address} {name}\n" for name, address in addresses.items())
        prefixes = {}
        for name, address in addresses.items():
            space = namespace(name)
            _ip(f"-n {switch} link add to-{name} type veth peer name eth0 netns {space}")
            _ip(f"-n {switch} link set to-{name} master lan up")
            _ip(f"-n {space} address add {address}/24 dev eth0")
            _ip(f"-n {space} link set eth0 up")
            _ip(f"-n {space} link set lo up")
            # `ip netns exec` shows the files of this folder in place of those in /etc.
            etc = Path("/etc/netns", space)
            etc.mkdir(parents=True)
            stack.callback(shutil.rmtree, etc)
            own = " ".join([name, *aliases])
            (etc / "hosts").write_text(f"127.0.0.1 localhost\n{address} {own}\n{known}")
            prefixes[name] = [shutil.which("ip"), "netns", "exec", space]
        yield prefixes


def _ip(arguments):
    subprocess.run(["ip", *arguments.split()], check=True)
