"""Running racecourse and its servers as a user would, and seeing what they leave behind."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import httpx
import pandas as pd
import psutil

from racecourse import cli
from tests.racing import houses

BIN = Path(sys.executable).parent

#: Strategies that misbehave, for a file beside a study. Each fit of `Slow` leaves a mark, and
#: lasts while the file `GATE` exists.
MODELS = """
import ctypes, os, time
from sklearn.linear_model import Ridge

class Slow(Ridge):
    racecourse_reads = []

    def fit(self, X, y):
        with open(os.environ["TALLY"], "a") as tally:
            tally.write(".")
        time.sleep(float(os.environ.get("PAUSE", 0.1)))
        while os.path.exists(os.environ.get("GATE", "")):
            time.sleep(0.05)
        return super().fit(X, y)

class Raises(Ridge):
    def fit(self, X, y):
        raise RuntimeError("out of <b>cheese</b>")

class Exits(Ridge):
    def fit(self, X, y):
        os._exit(0)

class Segfaults(Ridge):
    def fit(self, X, y):
        if len(y) == 52:
            if os.fork() == 0:  # An orphan, which holds the worker's sockets.
                time.sleep(600)
            ctypes.string_at(0)
        return super().fit(X, y)
"""


HOUSES = ["run", "houses.csv", "--target", "price", "--no-bound"]
#: A race of 120 fits that lasts a few seconds.
SLOW = [*HOUSES, "--strategies", "models:Slow,zig-qest", "--trials", "60"]


#: Bound and never listening, so that no server can take its port.
_DEAF = socket.socket()
_DEAF.bind(("127.0.0.1", 0))
NOBODY = f"http://127.0.0.1:{_DEAF.getsockname()[1]}"


def until(condition, seconds=90):
    """Wait for `condition` to give something true, and return that."""
    deadline, spent = time.monotonic() + seconds, time.thread_time()
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s."
        # A costly question, such as a request, would take a core from what is waited for.
        time.sleep(min(max(0.05, 5 * (time.thread_time() - spent)), 0.5))
        spent = time.thread_time()
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def heed_ctrl_c():
    """A suite that was started in the background inherits an ignored Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, verify=False).is_success
    return False


def command_here(arguments, output):
    """Run the command in this process, and return its exit code. It prints to two files."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    with (
        open(f"{output}.out", "w") as out,
        open(f"{output}.err", "w") as err,
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch.object(sys, "argv", ["racecourse", *map(str, arguments)]),
        # What `main` does to the garbage collector suits only a process that is about to end.
        mock.patch.object(cli, "gc"),
    ):
        try:
            cli.main()
        except SystemExit as ending:
            return ending.code
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)


def finished(output, actual, expected):
    """What `command_here` printed, read as from a process."""
    out, err = Path(f"{output}.out").read_text, Path(f"{output}.err").read_text
    assert actual == expected, out() + err()
    assert "Traceback" not in err(), err()
    return SimpleNamespace(out=out, err=err)


class Shell:
    """A folder and an environment. Every process that starts here carries the shell's mark."""

    def __init__(self, folder, **env):
        self.folder, self.mark = Path(folder), uuid.uuid4().hex
        (self.folder / "tmp").mkdir(parents=True, exist_ok=True)
        self.env = os.environ | {"SHELL_MARK": self.mark, "TMPDIR": str(self.folder / "tmp")}
        self.env |= {"TALLY": str(self.folder / "tally")} | env

    def start(self, *arguments, program="racecourse", **env):
        """Start a command in a process group of its own, as a terminal does."""
        name = uuid.uuid4().hex
        with (
            open(self.folder / f"{name}.out", "w") as out,
            open(self.folder / f"{name}.err", "w") as err,
        ):
            process = subprocess.Popen(
                [BIN / program, *map(str, arguments)],
                cwd=self.folder,
                env=self.env | env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
                preexec_fn=heed_ctrl_c,
            )
        process.out, process.err = Path(out.name).read_text, Path(err.name).read_text
        return process

    def run(self, *arguments, code=0, **options):
        return self.finish(self.start(*arguments, **options), code)

    def finish(self, process, code=0):
        assert process.wait(300) == code, process.out() + process.err()
        assert "Traceback" not in process.err(), process.err()
        return process

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).out())

    def call(self, *arguments, code=0):
        """Run a command that starts no server in the test's own process, which is far quicker."""
        output = self.folder / uuid.uuid4().hex
        with chdir(self.folder), mock.patch.dict(os.environ, self.env, clear=True):
            return finished(output, command_here(arguments, output), code)

    def runs(self, *arguments):
        return json.loads(self.call("runs", "--json", *arguments).out())["runs"]

    def scores(self, *arguments):
        # S3's clients are cached with the first credentials that they meet.
        export = self.run if "AWS_ENDPOINT_URL" in self.env else self.call
        export("export", *arguments, "--out", "scores.parquet")
        return pd.read_parquet(self.folder / "scores.parquet")

    def furnished(self):
        """Add a table and the models that misbehave."""
        houses().to_csv(self.folder / "houses.csv", index=False)
        (self.folder / "models.py").write_text(MODELS)
        return self

    def fits_begun(self):
        tally = Path(self.env["TALLY"])
        return tally.stat().st_size if tally.exists() else 0

    def processes(self):
        return [
            process
            for process in psutil.process_iter(["environ", "status"])
            if (process.info["environ"] or {}).get("SHELL_MARK") == self.mark
            and process.info["status"] != psutil.STATUS_ZOMBIE
        ]

    def files(self):
        """The content of every file in the folder, the commands' output included."""
        return [path.read_bytes() for path in self.folder.rglob("*") if path.is_file()]

    def close(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()


class Prefect:
    """A Prefect API, as the tests query it."""

    auth = None

    def __init__(self, url, password=None):
        self.url, self.auth = url, password and tuple(password.split(":"))

    def post(self, path, **body):
        def answer():
            response = httpx.post(
                f"{self.url}/{path}", json=body, auth=self.auth, timeout=30, verify=False
            )
            # While SQLite is locked the server asks to be tried again, as Prefect's client does.
            return response.status_code != 503 and response

        return until(answer).raise_for_status().json()

    def flow_run(self, name):
        found = self.post(
            "flow_runs/filter", flow_runs={"name": {"like_": name}}, sort="START_TIME_DESC"
        )
        return next((run for run in found if not run["name"].startswith("report")), None)

    def of(self, flow_run, kind):
        return self.post(f"{kind}/filter", flow_runs={"id": {"any_": [flow_run["id"]]}})

    def logs(self, flow_run):
        found = self.post("logs/filter", logs={"flow_run_id": {"any_": [flow_run["id"]]}})
        return "\n".join(log["message"] for log in found)
