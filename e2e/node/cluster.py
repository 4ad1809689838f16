"""The node, the release and the simulator, as the scenarios reach them."""

import json
import os
import ssl
import subprocess
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

PROJECT = Path(__file__).resolve().parents[2]
SYSTEM = "armature-system"
TIMEOUT_SECONDS = 180
# Each component's name, and its key in the chart's values.
COMPONENTS = {
    "reference-resolver": "referenceResolver",
    "arm-reconciler": "armReconciler",
    "output-exporter": "outputExporter",
    "annotation-syncer": "annotationSyncer",
}


def run_command(*command: str | Path, text: str | None = None) -> str:
    process = subprocess.run(command, input=text, capture_output=True, text=True)
    assert process.returncode == 0, f"{command} failed:\n{process.stdout}{process.stderr}"
    return process.stdout


def wait_until(description: str, probe: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (found := probe()):
        assert time.monotonic() < deadline, f"timed out waiting for {description}"
        time.sleep(0.5)
    return found


def get_objects(*arguments: str) -> Any:
    return json.loads(run_command("kubectl", "get", "--output=json", *arguments))


def apply_objects(*objects: Any, namespace: str = "default") -> None:
    manifests = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    run_command("kubectl", "apply", "--namespace", namespace, "--filename=-", text=manifests)


def build_manifest(api_version: str, kind: str, name: str, **fields: Any) -> Any:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def get_ready_condition(item: Any) -> Any:
    conditions = item.get("status", {}).get("conditions", [])
    return next((item for item in conditions if item["type"] == "Ready"), {})


def list_pods(component: str | None = None) -> list[Any]:
    selector = f"app.kubernetes.io/component in ({component or ','.join(COMPONENTS)})"
    return list(get_objects("pods", "--namespace", SYSTEM, "--selector", selector)["items"])


def read_log(pod: Any) -> str:
    return run_command(
        "kubectl", "logs", "-n", pod["metadata"]["namespace"], pod["metadata"]["name"]
    )


def scrape_metrics(pod: Any) -> str:
    with urllib.request.urlopen(f"http://{pod['status']['podIP']}:8080/metrics") as reply:
        return str(reply.read().decode())


def sum_metric(pod: Any, name: str) -> float:
    series = [line for line in scrape_metrics(pod).splitlines() if line.startswith(name + "{")]
    return sum(float(line.rsplit(" ", 1)[1]) for line in series)


class Simulator:
    """Serves on the node's address, where pods reach it."""

    def __init__(self, program: Path, scratch: Path) -> None:
        address, self.ca_file = os.environ["NODE_IP"], scratch / "ca.pem"
        flags = [f"--listen={address}:0", f"--san={address}", f"--ca-out={self.ca_file}"]
        self.process = subprocess.Popen(
            [program, *flags, '--settings={"throttle": {}}'], stdout=subprocess.PIPE, text=True
        )
        self.variables: dict[str, str] = {}
        while "SSL_CERT_FILE" not in self.variables:
            assert self.process.stdout
            name, value = self.process.stdout.readline().strip().split("=", 1)
            self.variables[name] = value
        self.url = self.variables["AZURE_RESOURCE_MANAGER_ENDPOINT"]
        self.ssl_context = ssl.create_default_context(cafile=self.ca_file)

    def call(self, method: str, path: str, body: Any = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/_sim{path}", data, method=method)
        request.add_header("content-type", "application/json")
        with urllib.request.urlopen(request, context=self.ssl_context) as reply:
            return json.loads(reply.read() or "null")

    def count_writes(self) -> int:
        return int(self.call("GET", "/totals")["writes"])


class Release:
    def __init__(self, chart: Path, image: str, sim: Simulator) -> None:
        self.chart = chart
        # Every endpoint is the simulator's, whatever credential a scenario gives or leaves out.
        self.fixed = {
            "image": {"repository": image, "pullPolicy": "Never"},
            "azureAuthorityHost": sim.url,
            "azureResourceManagerEndpoint": sim.url,
            "azureResourceManagerAudience": sim.url,
            "azurePodIdentityAuthorityHost": sim.url,
            "azureSyncPeriod": "10s",
            "extraEnv": [{"name": "SSL_CERT_FILE", "value": "/simulator/ca.pem"}],
            "extraVolumes": [{"name": "simulator", "configMap": {"name": "simulator"}}],
            "extraVolumeMounts": [{"name": "simulator", "mountPath": "/simulator"}],
        }
        self.values: dict[str, Any] = {}
        run_command("kubectl", "create", "namespace", SYSTEM)
        run_command(
            "kubectl", "label", "ns", SYSTEM, "pod-security.kubernetes.io/enforce=restricted"
        )
        run_command(
            "kubectl", "create", "cm", "simulator", "-n", SYSTEM, f"--from-file={sim.ca_file}"
        )

    def install(self, **values: Any) -> None:
        self.values = values
        self._deploy("install")

    def upgrade(self, *flags: str, **changes: Any) -> None:
        self.values |= changes
        self._deploy("upgrade", *flags)

    def uninstall(self) -> None:
        run_command("helm", "uninstall", "armature", "--namespace", SYSTEM, "--wait")
        wait_until("the pods to be deleted", lambda: not list_pods())

    def _deploy(self, *verb: str) -> None:
        flags = ["--namespace", SYSTEM, "--values=-", "--wait", f"--timeout={TIMEOUT_SECONDS}s"]
        values = json.dumps(self.fixed | self.values)
        run_command("helm", *verb, "armature", self.chart, *flags, text=values)
        wait_for_stable_pods()


def wait_for_stable_pods() -> None:
    """Waits until replaced pods have gone, and checks that none has crashed."""

    def current() -> tuple[list[Any]] | None:
        found = list_pods()
        is_terminating = any("deletionTimestamp" in pod["metadata"] for pod in found)
        return None if is_terminating else (found,)

    for pod in wait_until("replaced pods to be deleted", current)[0]:
        [container] = pod["status"]["containerStatuses"]
        assert container["ready"] and container["restartCount"] == 0, pod["metadata"]["name"]
