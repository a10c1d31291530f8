"""deploy/kubernetes/ on a real API server with no node, and its pods under `podman kube play`."""

import base64
import copy
import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack

import pytest
import yaml

from riido.core.shipped import DEPLOY
from tests.containers import podman
from tests.containers.cases import TOKEN
from tests.containers.running import USER, Container, started, warm_cache
from tests.support import write

MANIFESTS = DEPLOY / "kubernetes"
OBJECTS = [each for path in sorted(MANIFESTS.iterdir()) for each in yaml.safe_load_all(path.read_text())]
PODS = {
    each["metadata"]["name"]: each["spec"]["template"] for each in OBJECTS if each["kind"] == "Deployment"
}
_API_SERVER = """
ip link set lo up
openssl genrsa -out key.pem 2048
etcd --data-dir etcd &
exec kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir . --token-auth-file tokens.csv \
    --advertise-address 10.0.0.1 --bind-address 127.0.0.1 --service-account-issuer riido \
    --service-account-key-file key.pem --service-account-signing-key-file key.pem \
    --disable-admission-plugins ServiceAccount
"""


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    """The server has a network of its own, and its processes end with `unshare`."""
    folder = write(tmp_path_factory.mktemp("api"), {"tokens.csv": f"{TOKEN},admin,1,system:masters\n"})
    apart = ["unshare", "--net", "--pid", "--kill-child", "sh", "-ec", _API_SERVER]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(apart, cwd=folder, stdout=log, stderr=log) as server,
    ):

        def run(*args, stdin=None):
            options = ["--server=https://127.0.0.1:6443", f"--certificate-authority={folder}/apiserver.crt"]
            options += [f"--token={TOKEN}", f"--kubeconfig={os.devnull}", f"--cache-dir={folder}/kubectl"]
            argv = ["nsenter", f"--net=/proc/{server.pid}/ns/net", "kubectl", *options, *args]
            return subprocess.run(argv, input=stdin, capture_output=True, text=True)

        try:
            restricted = "pod-security.kubernetes.io/enforce=restricted"
            while (
                not (folder / "apiserver.crt").exists() or run("label", "ns/default", restricted).returncode
            ):
                assert server.poll() is None, (folder / "log").read_text()
                time.sleep(1)
            yield run
        finally:
            server.kill()


def as_pod(name):
    template = copy.deepcopy(PODS[name])
    template["metadata"]["name"] = name
    return {"apiVersion": "v1", "kind": "Pod", **template}


def test_the_api_server_takes_every_object(kubectl):
    done = kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", MANIFESTS)
    assert done.returncode == 0 and done.stdout.count(" created") == len(OBJECTS), done.stderr


@pytest.mark.parametrize("name", PODS)
def test_each_pod_meets_the_restricted_standard(kubectl, name):
    pod = as_pod(name)
    done = kubectl("create", "--dry-run=server", "-f", "-", stdin=json.dumps(pod))
    assert done.returncode == 0, done.stderr
    pod["spec"]["securityContext"]["seccompProfile"] = {"type": "Unconfined"}
    assert "PodSecurity" in kubectl("create", "--dry-run=server", "-f", "-", stdin=json.dumps(pod)).stderr


def for_podman(name, work):
    """Podman 4.3 has no services, takes a seccomp profile by annotation, and gives no volume to fsGroup."""
    pod = as_pod(name)
    spec = pod["spec"]
    (container,) = spec["containers"]
    container["image"] = podman.image()
    # This machine may have no control groups to give, and Podman's probes need systemd.
    for key in "resources", "startupProbe", "readinessProbe", "livenessProbe", "ports":
        container.pop(key, None)
    if profile := spec["securityContext"]["seccompProfile"].get("localhostProfile"):
        pod["metadata"]["annotations"] = {"seccomp.security.alpha.kubernetes.io/pod": f"localhost/{profile}"}
    folders = {"tasks": work / "tasks", "cache": warm_cache(USER), "tmp": work.parent / f"tmp-{name}"}
    folders["tmp"].mkdir(exist_ok=True)
    folders["tmp"].chmod(0o777)
    spec["volumes"] = [
        {"name": v["name"], "hostPath": {"path": str(folders[v["name"]])}} for v in spec["volumes"]
    ]
    container["args"] = [word.replace("riido-scheduler", "127.0.0.1") for word in container["args"]]
    return pod


@pytest.fixture(scope="module")
def pods(work, tmp_path_factory):
    """All three, in one private network."""
    folder = tmp_path_factory.mktemp("play")
    shutil.copy(DEPLOY / "seccomp.json", folder / "riido.json")
    secret = json.dumps({"token": base64.b64encode(TOKEN.encode()).decode()})
    objects = [for_podman(name, work) for name in PODS]
    settings = f"[containers]\ndefault_ulimits = {json.dumps(podman.ULIMITS[1::2])}\n"
    write(folder, {"pods.yaml": yaml.safe_dump_all(objects), "containers.conf": settings})
    env = os.environ | {"CONTAINERS_CONF": str(folder / "containers.conf")}
    with ExitStack() as stack:
        network = stack.enter_context(
            started("--network", "none", *podman.ULIMITS, podman.base(), "sleep", "infinity")
        )
        pid = podman.podman("inspect", "--format", "{{.State.Pid}}", network.name).stdout.strip()
        podman.podman("secret", "create", "riido", "-", input=secret)
        stack.callback(podman.podman, "secret", "rm", "riido", check=False)
        stack.callback(podman.podman, "pod", "rm", "--force", "--time", "0", "--ignore", *PODS)
        play = ["kube", "play", "--network", "host", "--seccomp-profile-root", folder, folder / "pods.yaml"]
        # With the "host" network, each process that Podman starts has its caller's.
        inside = ["nsenter", f"--net=/proc/{pid}/ns/net"]
        subprocess.run([*inside, *podman.command(*play)], env=env, check=True)
        names = {name: f"{name}-{pod['spec']['containers'][0]['name']}" for name, pod in PODS.items()}
        yield {name: Container(container, inside) for name, container in names.items()}


def test_the_workers_judge_a_batch(pods, work):
    row = {
        "instance_id": "twice",
        "model_name_or_path": "m",
        "model_patch": (work / "right.patch").read_text(),
    }
    write(work / "tasks", {"predictions.jsonl": json.dumps(row)})
    options = [
        "--tasks",
        "/tasks",
        "--out",
        "/tmp/results.jsonl",
        "--scheduler",
        "tcp://127.0.0.1:8786",
    ]
    pods["riido"].wait_until_served("http://127.0.0.1:8787/health")
    done = pods["riido"].run("riido", "batch", "/tasks/predictions.jsonl", *options)
    assert '"accepted"' in pods["riido"].run("cat", "/tmp/results.jsonl").stdout, done.stderr


def test_the_server_gives_a_verdict_and_stops_on_sigterm(pods):
    server = pods["riido"]
    (container,) = PODS["riido"]["spec"]["containers"]
    url = f"http://127.0.0.1:{container['ports'][0]['containerPort']}"
    server.wait_until_served(url + container["readinessProbe"]["httpGet"]["path"])
    verdict = server.riido_json("verify", "--server", url, "twice", "/tasks/twice/reference.patch")
    assert verdict["status"] == "accepted"
    assert "CapBnd:\t0000000000000000\n" in server.run("cat", "/proc/1/status").stdout
    # Podman's own profile would allow this.
    assert "not permitted" in server.run("unshare", "--user", "--mount", "true").stderr
    podman.podman("stop", "--time", "60", server.name)
    assert podman.podman("wait", server.name).stdout.strip() == "0"
