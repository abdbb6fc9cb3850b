import subprocess
import sys

import jsonschema
import pytest
import yaml
from typer.main import get_command
from uv import find_uv_bin

from racecourse.budget.limits import parse_size
from racecourse.cli import app
from tests.deployment.files import INFRA

CLUSTER, NIGHTLY, POLICY = yaml.safe_load_all((INFRA / "kubernetes.yaml").read_text())
PODS = {
    "scheduler": CLUSTER["spec"]["scheduler"]["spec"],
    "worker": CLUSTER["spec"]["worker"]["spec"],
    "nightly": NIGHTLY["spec"]["template"]["spec"],
}


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    """The DaskCluster schema that the operator's Helm chart installs."""
    folder = tmp_path_factory.mktemp("operator")
    install = [find_uv_bin(), "pip", "install", "--quiet", "--no-deps", "--python", sys.executable]
    subprocess.run([*install, "--target", folder, "dask-kubernetes==2026.3.0"], check=True)
    (file,) = folder.rglob("crds/daskcluster.yaml")
    (version,) = yaml.load(file.read_text(), yaml.CSafeLoader)["spec"]["versions"]
    assert CLUSTER["apiVersion"] == f"kubernetes.dask.org/{version['name']}"
    return closed(version["schema"]["openAPIV3Schema"])


def closed(schema):
    """Refuse unknown keys, as kubectl does, and read Kubernetes' own type for ports."""
    if schema.get("format") == "int-or-string" or schema.get("x-kubernetes-int-or-string"):
        return {"type": ["integer", "string"]}
    if "items" in schema:
        return schema | {"items": closed(schema["items"])}
    if "properties" in schema:
        known = {name: closed(part) for name, part in schema["properties"].items()}
        return schema | {"properties": known, "additionalProperties": False}
    return schema


def arguments(pod):
    _, command, *rest = PODS[pod]["containers"][0]["args"]
    return get_command(app).commands[command].make_context(command, rest).params


def test_the_cluster_and_the_nightly_pod_meet_the_operators_schema(schema):
    spec = schema["properties"]["spec"]
    jsonschema.Draft4Validator(spec).validate(CLUSTER["spec"])
    pod = jsonschema.Draft4Validator(spec["properties"]["worker"]["properties"]["spec"])
    pod.validate(PODS["nightly"])
    assert not pod.is_valid(PODS["nightly"] | {"enableServiceLink": False})


def test_all_pods_run_one_image():
    assert len({pod["containers"][0]["image"] for pod in PODS.values()}) == 1


def test_the_nightly_run_goes_to_the_service_that_the_operator_makes():
    assert arguments("nightly")["cluster"] == f"tcp://{CLUSTER['metadata']['name']}-scheduler:8786"


def test_a_worker_offers_no_more_than_its_pod_is_guaranteed():
    offer, resources = arguments("worker"), PODS["worker"]["containers"][0]["resources"]
    assert resources["requests"] == resources["limits"]
    assert offer["cores"] == int(resources["limits"]["cpu"])
    assert parse_size(offer["memory"]) < parse_size(resources["limits"]["memory"])


def test_the_network_policy_covers_every_pod():
    selected = POLICY["spec"]["podSelector"]["matchLabels"].items()
    assert selected <= CLUSTER["metadata"]["labels"].items()
    assert selected <= NIGHTLY["spec"]["template"]["metadata"]["labels"].items()
