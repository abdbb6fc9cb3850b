"""Fit a tool in a network namespace that has only loopback, and record its socket calls."""

import fcntl
import ipaddress
import pickle
import re
import socket
import struct
import subprocess
import sys
from pathlib import Path

import cloudpickle

from tests.budget.misbehaving import fit_under

_CALLS = "trace=bind,connect,sendto,sendmsg,sendmmsg"
_WATCH = [
    "unshare",
    "--map-root-user",
    "--net",
    "strace",
    "-f",
    "--seccomp-bpf",
    "-qq",
    "-e",
    _CALLS,
]
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def can_watch():
    try:
        return subprocess.run([*_WATCH, "true"], capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


def watched_fit(folder, *arguments):
    """Return the fit, and each (address, port) that its processes bound or tried to reach."""
    (folder / "arguments").write_bytes(cloudpickle.dumps(arguments))
    command = [sys.executable, "-m", "tests.strategies.automl.watched", folder]
    root = Path(__file__).parents[3]
    subprocess.run([*_WATCH, "-o", folder / "calls", *command], cwd=root, check=True)
    calls = (folder / "calls").read_text(errors="replace")
    found = re.findall(r'sin6?_port=htons\((\d+)\),[^"}]*"([^"]+)"', calls)
    addresses = {(ipaddress.ip_address(address), int(port)) for port, address in found}
    return pickle.loads((folder / "fit").read_bytes()), addresses


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        control.bind(("127.0.0.9", 4999))  # shows that calls are recorded
    fit = fit_under(*pickle.loads((folder / "arguments").read_bytes()))
    (folder / "fit").write_bytes(cloudpickle.dumps(fit))
