"""The deployment files, read as their own tools read them."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.programs import conda_program

ROOT = Path(__file__).parents[2]
DOCKER, INFRA = ROOT / "docker", ROOT / "infra"
EXAMPLE = DOCKER / "studies/example.toml"


def compose_config(env_file, *options):
    """Run `docker compose config`, which needs no engine, on the stack with all its profiles."""
    compose = conda_program("docker-compose", "docker-compose")
    command = [compose, "--file", DOCKER / "compose.yaml", "--env-file", env_file, "--profile", "*"]
    return subprocess.run(
        [*command, "config", *options], env={"PATH": os.defpath}, capture_output=True, text=True
    )


def make_env(folder):
    """Run a copy of make-env.sh in `folder`, and return the file that it writes."""
    subprocess.run([shutil.copy(DOCKER / "make-env.sh", folder)], check=True, capture_output=True)
    return folder / ".env"


def compose_services(env_file):
    done = compose_config(env_file, "--format", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def dockerfile_stages():
    """Each stage's instructions, as pairs such as ("RUN", "uv sync")."""
    text = re.sub(r"(?m)^#.*|\\\n", "", (DOCKER / "Dockerfile").read_text())
    return [re.findall(r"(?m)^([A-Z]+) (.*)", stage) for stage in re.split("(?m)^FROM .*", text)]


def stage_environment(stage):
    words = [word for kind, rest in stage if kind == "ENV" for word in shlex.split(rest)]
    return dict(word.split("=", 1) for word in words)


def build_context():
    """The names that .dockerignore lets through."""
    return re.findall("(?m)^!(.*)", (ROOT / ".dockerignore").read_text())
