"""Real servers on loopback, which tests can stop and start again."""

import os
import secrets
import signal

import s3fs

from tests.programs import conda_program
from tests.system.shell import Prefect, Shell, answers, free_port, until


class Server:
    def __init__(self, folder, **env):
        self.shell, self.port = Shell(folder, **env), free_port()

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class PrefectServer(Server, Prefect):
    def start(self):
        self.url = f"http://127.0.0.1:{self.port}/api"
        self.process = self.shell.start(
            *("server", "start", "--host", "127.0.0.1", "--port", self.port, "--no-ui"),
            program="prefect",
            PREFECT_HOME=str(self.shell.folder),
            PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false",
        )
        until(lambda: answers(f"{self.url}/health"), 180)
        return self


class S3Server(Server):
    secret = f"planted{secrets.token_hex(12)}"

    @property
    def env(self):
        return {
            "AWS_ACCESS_KEY_ID": "racer",
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
        }

    def start(self):
        self.process = self.shell.start(
            *(
                "server",
                "data",
                "--address",
                f"127.0.0.1:{self.port}",
                "--certs-dir",
                "certs",
                "--quiet",
            ),
            program=conda_program("minio-server", "minio"),
            MINIO_UPDATE="off",
            MINIO_BROWSER="off",
            MINIO_CALLHOME_ENABLE="off",
            MINIO_ROOT_USER="racer",
            MINIO_ROOT_PASSWORD=self.secret,
        )
        endpoint = self.env["AWS_ENDPOINT_URL"]
        until(lambda: answers(f"{endpoint}/minio/health/cluster"))
        self.fs = s3fs.S3FileSystem(
            key="racer", secret=self.secret, endpoint_url=endpoint, use_listings_cache=False
        )
        if not self.fs.exists("races"):
            self.fs.mkdir("races")
        return self


class DaskCluster(Server):
    """A scheduler and hosts of workers, each in a folder of its own."""

    def start(self, workers=2, cores=1):
        self.address = f"tcp://127.0.0.1:{self.port}"
        self.process = self.shell.start(
            *("scheduler", "--host", "127.0.0.1", "--port", self.port),
            *("--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
            program="dask",
        )
        self.hosts = [self.add_worker("--cores", cores, "--memory", "2GB") for _ in range(workers)]
        until(lambda: "Scheduler at" in self.process.err())
        until(lambda: self.process.err().count("Register worker") >= workers * cores)
        return self

    def add_worker(self, *options, **env):
        own = Shell(self.shell.folder / secrets.token_hex(4))
        own.env = self.shell.env
        return own.start(
            "worker", self.address, *(options or ("--cores", 1, "--memory", "2GB")), **env
        )
