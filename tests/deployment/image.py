"""The image of docker/Dockerfile, built and run by buildah, with no engine and no registry."""

import json
import ssl
import subprocess

from racecourse.budget import conda
from tests.deployment.files import DOCKER, ROOT


class Image:
    """An image and its containers, which are all kept in `folder`."""

    def __init__(self, folder):
        self.folder = folder
        self.buildah = ["buildah", f"--root={folder}/storage", f"--runroot={folder}/run"]

    def build(self, *arguments):
        options = [f"--build-arg={argument}" for argument in (f"BASE={self._base()}", *arguments)]
        options += ["--isolation=chroot", "--pull-never", "--tag=racecourse"]
        self._call("build", *options, "--file", DOCKER / "Dockerfile", ROOT)
        self.config = json.loads(self._call("inspect", "racecourse"))["OCIv1"]["config"]

    def container(self, env, mounts, *options):
        """Make a container, and return the start of a command that runs in it."""
        name = self._call("from", "--pull-never", "racecourse")
        options += tuple(f"--env={key}={value}" for key, value in env.items())
        options += tuple(f"--volume={source}:{target}" for target, source in mounts.items())
        run = [*self.buildah, "run", "--isolation=chroot", *options, name]
        return [*run, "--", *self.config["Entrypoint"]]

    def remove(self):
        self._call("rm", "--all")
        self._call("rmi", "--all", "--force")

    def _base(self):
        """Stand in for python:3.14-slim-trixie: Debian's packages, and conda-forge's Python."""
        debian, python = self.folder / "debian.tar", self.folder / "python"
        # The stack runs SeaweedFS in this image too, and its health check calls wget.
        packages = "--include=ca-certificates,netbase,tzdata,wget"
        subprocess.run(["mmdebstrap", "--variant=minbase", packages, "trixie", debian], check=True)
        conda.install("python 3.14.* *_cp314", python)
        for library in python.glob("lib/libgomp*"):  # The Dockerfile must bring its own.
            library.unlink()
        base, trusted = self._call("from", "scratch"), "/etc/ssl/host.pem"
        self._call("add", base, debian, "/")
        self._call("copy", base, python, "/usr/local")
        # So that a package proxy which this machine trusts serves the build too.
        self._call("copy", base, ssl.get_default_verify_paths().cafile, trusted)
        env = [f"--env={name}={trusted}" for name in ("SSL_CERT_FILE", "PIP_CERT")]
        # This Python would look for time zones where it was installed.
        env += ["--env=PYTHONTZPATH=/usr/share/zoneinfo"]
        self._call("config", *env, "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin", base)
        self._call("run", "--isolation=chroot", base, "python", "-m", "ensurepip", "--default-pip")
        self._call("commit", "--rm", base, "base")
        return "localhost/base"

    def _call(self, *arguments):
        done = subprocess.run([*self.buildah, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()
