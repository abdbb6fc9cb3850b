import re
import stat
import subprocess
import tomllib

import pytest
from prefect.settings import Settings
from prefect.settings.legacy import _get_valid_setting_names
from typer.main import get_command

from racecourse.cli import app
from racecourse.services import NO_TELEMETRY
from tests.deployment import files
from tests.programs import conda_program


@pytest.fixture(scope="module")
def env_file(tmp_path_factory):
    return files.make_env(tmp_path_factory.mktemp("compose"))


@pytest.fixture(scope="module")
def services(env_file):
    return files.compose_services(env_file)


def passwords(env_file):
    return dict(line.split("=") for line in env_file.read_text().splitlines())


def test_passwords_are_random_private_and_never_replaced(env_file, tmp_path):
    first = passwords(env_file)
    second = passwords(files.make_env(tmp_path))
    assert len({*first.values(), *second.values()}) == 6
    assert all(re.fullmatch("[0-9a-f]{40}", password) for password in first.values())
    assert stat.S_IMODE(env_file.stat().st_mode) == 0o600
    assert passwords(files.make_env(tmp_path)) == second


@pytest.mark.parametrize("name", ["POSTGRES_PASSWORD", "PREFECT_PASSWORD", "S3_PASSWORD"])
def test_no_password_has_a_default(name, env_file, tmp_path):
    (tmp_path / "env").write_text(env_file.read_text().replace(passwords(env_file)[name], ""))
    done = files.compose_config(tmp_path / "env", "--quiet")
    assert done.returncode != 0
    assert name in done.stderr
    assert "make-env.sh" in done.stderr


def test_only_servers_with_a_password_are_published_and_on_loopback(services):
    published = {(name, p["host_ip"]) for name in services for p in services[name].get("ports", ())}
    assert published == {("prefect", "127.0.0.1"), ("s3", "127.0.0.1")}


def test_whatever_is_waited_for_can_say_that_it_is_ready(services):
    for service in services.values():
        for name, need in service.get("depends_on", {}).items():
            assert ("healthcheck" in services[name]) == (need["condition"] == "service_healthy")


def test_workers_book_the_host_in_one_ledger(services):
    worker = services["worker"]
    home = files.stage_environment(files.dockerfile_stages()[-1])["RACECOURSE_HOME"]
    assert [volume["target"] for volume in worker["volumes"]] == [home]
    assert worker["hostname"]
    assert not {"cpus", "mem_limit"} & set(worker)
    assert not worker["deploy"]["resources"]


@pytest.mark.parametrize("name", ["worker", "nightly"])
def test_the_commands_are_ones_that_racecourse_takes(name, services):
    _, command, *arguments = services[name]["command"]
    given = get_command(app).commands[command].make_context(command, arguments).params
    assert "tcp://scheduler:8786" in given.values()


def test_prefect_knows_each_of_its_settings(services):
    # It ignores a name that it does not know, even that of the password.
    used = {name for service in services.values() for name in service.get("environment", ())}
    ours = {name for name in used if name.startswith("PREFECT_")}
    assert "PREFECT_SERVER_API_AUTH_STRING" in ours
    assert ours <= _get_valid_setting_names(Settings)


def test_the_image_is_not_root_and_sends_no_telemetry():
    stage = files.dockerfile_stages()[-1]
    assert [rest for kind, rest in stage if kind == "USER"] == ["$UID"]
    assert ("ARG", "UID=1000") in stage
    assert (NO_TELEMETRY | {"DO_NOT_TRACK": "1"}).items() <= files.stage_environment(stage).items()


def test_the_image_is_installed_by_the_locked_uv():
    lock = tomllib.loads((files.ROOT / "uv.lock").read_text())
    (version,) = (package["version"] for package in lock["package"] if package["name"] == "uv")
    assert f"uv=={version}\n" in (files.DOCKER / "Dockerfile").read_text()


def test_the_build_context_holds_all_that_the_package_links_to():
    linked = {path.resolve() for path in (files.ROOT / "racecourse").iterdir() if path.is_symlink()}
    assert linked <= {(files.ROOT / name).resolve() for name in files.build_context()}


def test_the_scripts_pass_shellcheck():
    scripts = [files.DOCKER / "make-env.sh", files.INFRA / "slurm.sbatch"]
    done = subprocess.run(
        [conda_program("shellcheck", "shellcheck"), *scripts], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
