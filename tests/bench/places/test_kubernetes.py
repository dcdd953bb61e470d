"""Kubernetes without a cluster: manifests, settings, and the words for what a stand-in kubectl reports."""

import json
import os
import shutil
import tomllib
from pathlib import Path

import pytest
from support import cli, write, write_program

from fioscope.bench.places.kubernetes import reasons
from fioscope.bench.plan.plan_file import plan_from, plan_text
from fioscope.operations.planning.plan import RunRequest, plan_of, typed_target

KUBECTL = """
echo "$*" >>calls
case "$*" in
  *"config view"*) echo '{"contexts": [{"name": "work", "context": {"namespace": "shop"}}]}' ;;
  *create*) cat >created; cat refusal >&2; exit 1 ;;
  *delete*) [ ! -e stuck ] || { echo "error: timed out waiting for the condition" >&2; exit 1; } ;;
  *) [ ! -e down ] || { cat down >&2; exit 1; } ;;
esac
"""


@pytest.fixture(autouse=True)
def _without_kubectl(monkeypatch):
    """No test here may reach a cluster of whoever runs it."""
    os.mkdir("bin")
    os.symlink(shutil.which("cat"), "bin/cat")
    monkeypatch.setenv("PATH", os.path.abspath("bin"))


@pytest.fixture
def kubectl():
    write_program("bin/kubectl", KUBECTL)
    write("refusal", 'Error from server (Forbidden): error when creating "STDIN": exceeded quota: small\n' * 2)


def manifests(*arguments):
    call = cli("run", "--image", "fio", "--dry-run", *arguments)
    assert call.status == 0, call.err
    items = json.loads(call.out)["items"]
    return [[each for each in items if each["kind"] == kind] for kind in ("PersistentVolumeClaim", "Pod")]


def claims_of(pod):
    return [each["persistentVolumeClaim"]["claimName"] for each in pod["spec"]["volumes"] if each["name"] != "tmp"]


def test_each_pod_has_a_claim_of_each_class_and_the_nodes_take_turns():
    claims, pods = manifests("k8s:class/a", "k8s:class/b", "--pods", "3", "--node", "x", "--node", "y", "--size", "40G")
    classes = {each["metadata"]["name"]: each["spec"]["storageClassName"] for each in claims}
    assert [[classes.pop(name) for name in claims_of(pod)] for pod in pods] == [["a", "b"]] * 3 and not classes
    assert {each["spec"]["resources"]["requests"]["storage"] for each in claims} == {"50Gi"}
    assert ['["x"]' in json.dumps(pod["spec"]["affinity"]) for pod in pods] == [True, False, True]
    assert all(pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"] for pod in pods)


def test_a_shared_claim_is_made_once_and_its_pods_are_spread():
    [claim], pods = manifests("k8s:class/a", "--pods", "2", "--shared-claim", "--volume-size", "1536Mi")
    assert claim["spec"]["accessModes"] == ["ReadWriteMany"]
    assert claim["spec"]["resources"]["requests"]["storage"] == "1536Mi"
    assert list(map(claims_of, pods)) == [[claim["metadata"]["name"]]] * 2
    [spread] = pods[0]["spec"]["topologySpreadConstraints"]
    assert spread["labelSelector"]["matchLabels"].items() <= pods[1]["metadata"]["labels"].items()


def test_a_claim_that_exists_is_not_made_and_its_files_do_not_change_hands():
    claims, [pod] = manifests("k8s:pvc/data", "k8s:class/a")
    assert len(claims) == 1 and claims_of(pod)[0] == "data"
    assert "fsGroup" not in pod["spec"]["securityContext"]


def test_users_text_stays_text():
    image = """a"},{'$(b)`c`\\;#"""
    _, [pod] = manifests("k8s:class/a", "--image", image, "--toleration", "a.b/c=d:NoExecute", "--pull-secret", "e")
    assert pod["spec"]["containers"][0]["image"] == image and json.dumps(pod).count("$(b)") == 1
    assert pod["spec"]["tolerations"] == [{"key": "a.b/c", "operator": "Equal", "value": "d", "effect": "NoExecute"}]
    assert pod["spec"]["imagePullSecrets"] == [{"name": "e"}]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["k8s:class/Fast"], "write k8s:class/NAME or k8s:pvc/NAME"),
        (["k8s:pvc/--all"], "is not a volume"),
        (["k8s:pvc/a", "k8s:pvc/a"], "named twice"),
        (["k8s:pvc/a", "."], "no Kubernetes volume"),
        (["."], "--image is for a Kubernetes volume"),
        (["k8s:pvc/a", "--host", "ssh://b"], "give --pods"),
        (["k8s:pvc/a", "--pods", "0"], "--pods must be from 1"),
        (["k8s:pvc/a", "--pods", "2", "--host-counts", "4"], "--pods names 2"),
        (["k8s:pvc/a", "--namespace", "a\nkind: Secret"], "--namespace: "),
        (["k8s:pvc/a", "--toleration", "a:Never"], "is not a taint"),
        (["k8s:pvc/a", "--run-as", "root"], "--run-as: "),
        (["k8s:pvc/a", "--pod-patch", "missing.yaml"], "missing.yaml cannot be read"),
        (["k8s:pvc/a"], "kubectl is not installed"),
    ],
)
def test_bad_input_is_named(arguments, said):
    call = cli("run", "--image", "fio", *arguments)
    assert call.status == 2 and said in call.err, call.err


def test_an_image_is_asked_for():
    assert "Give --image" in cli("run", "k8s:class/a").err


def test_a_stored_plan_has_every_setting():
    given = {"image": "i", "context": "c", "pods": 2, "node": ("n",), "volume_size": "3G", "start_timeout": "90s"}
    given |= {"block": True, "toleration": ("t",), "pod_patch": 'spec:\n  a: "b"\n'}
    plan = plan_of(RunRequest(targets=[typed_target("fast=k8s:class/a")], kubernetes=given))
    again = plan_from(tomllib.loads(plan_text(plan)), Path("plan.toml"))
    assert (again.kubernetes, again.hosts, again.targets) == (plan.kubernetes, plan.hosts, plan.targets)
    assert (again.kubernetes.volume_size, again.kubernetes.start_timeout) == (3 * 2**30, 90)


def test_a_refusal_is_one_sentence_and_only_this_runs_label_is_deleted(kubectl):
    call = cli("run", "k8s:class/a", "--image", "fio")
    assert call.status == 1 and call.err.startswith("Context work, namespace shop.\n")
    assert call.err.endswith("Error: The cluster has refused: exceeded quota: small.\n")
    [run] = {each["metadata"]["labels"]["fioscope/run"] for each in json.loads(Path("created").read_text())["items"]}
    _, *calls = Path("calls").read_text().splitlines()
    assert all(line.startswith("--context=work --namespace=shop ") for line in calls)
    assert [f"--selector=fioscope/run={run} " in line for line in calls if "delete" in line] == [True]


def test_what_cannot_be_removed_is_told_with_the_command(kubectl):
    write("stuck", "")
    assert (
        "To remove them: kubectl --context=work --namespace=shop delete" in cli("run", "k8s:class/a", "--image=i").err
    )


def test_a_cluster_that_is_down_has_nothing_made(kubectl):
    write("down", 'E0101 10:00:00.1 7 memcache.go:265] "Unhandled Error"\nThe connection to the server was refused\n')
    call = cli("run", "k8s:class/a", "--image", "fio")
    assert call.err.endswith("Error: The cluster cannot be used: The connection to the server was refused.\n")
    assert not Path("created").exists()


def test_reasons_that_take_a_provisioner_or_a_node_under_pressure():
    def event(kind, reason, level="Warning"):
        return {"involvedObject": {"kind": kind}, "reason": reason, "message": "Why.\n", "type": level}

    status = {"phase": "Failed", "reason": "Evicted", "message": "The node was low on resource: memory. "}
    assert reasons.why_ended({"metadata": {}, "status": status}).endswith("low on resource: memory (Evicted)")
    pod, claim = {"metadata": {}, "status": {"phase": "Pending"}}, "PersistentVolumeClaim"
    events = [event("Pod", "FailedScheduling"), event(claim, "ExternalProvisioning", "Normal")]
    assert reasons.why_waiting(pod, [*events, event(claim, "ProvisioningFailed")]) == "Why (ProvisioningFailed)"
    assert reasons.why_waiting(pod, events[1:]) == "Why (ExternalProvisioning)"
    assert reasons.why_waiting(pod, [event("Pod", "FailedMount")]) == "Why (FailedMount)"
    assert reasons.why_hopeless(pod, events) is None
