"""Armature as it ships, on real pods: scenarios.py BINARIES CHART IMAGE PROMETHEUS PROMTOOL

scripts/node-test runs this on a throwaway node. Each scenario starts where the last one ended.
"""

import base64
import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from cluster import (
    COMPONENTS,
    PROJECT,
    SYSTEM,
    Release,
    Simulator,
    apply_objects,
    build_manifest,
    get_objects,
    get_ready_condition,
    list_pods,
    read_log,
    run_command,
    sum_metric,
    wait_for_stable_pods,
    wait_until,
)
from monitoring import Prometheus

BUSYBOX = "localhost/armature-test-busybox:1"
KINDS = "azure,annotationbindings"
NUMBERS = itertools.count()


def build_group(name: str) -> Any:
    spec = {"location": "westeurope"}
    return build_manifest("resources.azure.com/v1api20200601", "ResourceGroup", name, spec=spec)


def apply_work(namespace: str = "default", owner: str = "shop") -> None:
    """Three identities and their bindings, which take all four components to get ready."""
    objects = []
    for name in (f"work-{next(NUMBERS)}" for _ in range(3)):
        export = {"configMaps": {"clientId": {"name": name, "key": "id"}}}
        spec = {"owner": {"name": owner}, "location": "westeurope", "operatorSpec": export}
        binding = {
            "target": {"apiVersion": "v1", "kind": "ServiceAccount", "name": name},
            "annotations": {"id": {"fromConfig": {"name": name, "key": "id"}}},
        }
        identities = "managedidentity.azure.com/v1api20230131"
        objects += [
            build_manifest(identities, "UserAssignedIdentity", name, spec=spec),
            build_manifest("v1", "ServiceAccount", name),
            build_manifest("armature.dev/v1", "AnnotationBinding", name, spec=binding),
        ]
    apply_objects(*objects, namespace=namespace)


def list_unready() -> list[Any]:
    conditions = map(get_ready_condition, get_objects(KINDS, "--all-namespaces")["items"])
    return [condition for condition in conditions if condition.get("status") != "True"]


def wait_until_ready() -> None:
    wait_until("every object to be ready", lambda: not list_unready())


def wait_for_reason(reason: str) -> str:
    found = wait_until(
        reason, lambda: [item for item in list_unready() if item.get("reason") == reason]
    )
    return str(found[0]["message"])


def collect_uids(found: list[Any]) -> set[str]:
    return {item["metadata"]["uid"] for item in found}


def wait_for_app_pod(other_than: Any = None) -> Any:
    def running() -> list[Any]:
        found = get_objects("pods", "--selector=app=shop", "--field-selector=status.phase=Running")[
            "items"
        ]
        stays = [pod for pod in found if "deletionTimestamp" not in pod["metadata"]]
        return [
            pod
            for pod in stays
            if not other_than or collect_uids([pod]) != collect_uids([other_than])
        ]

    return wait_until("a pod of the app", running)[0]


def get_variable(pod: Any, name: str) -> str:
    return run_command(
        "kubectl", "exec", pod["metadata"]["name"], "--", "sh", "-c", f'echo -n "${name}"'
    )


class Scenarios:
    def __init__(self, sim: Simulator, release: Release, prometheus: Prometheus) -> None:
        self.sim, self.release, self.prometheus = sim, release, prometheus
        self.identity = {
            "azureSubscriptionID": sim.variables["AZURE_SUBSCRIPTION_ID"],
            "azureTenantID": sim.variables["AZURE_TENANT_ID"],
            "azureClientID": sim.variables["AZURE_CLIENT_ID"],
        }
        self.shop = f"/subscriptions/{self.identity['azureSubscriptionID']}/resourceGroups/shop"
        self.account = f"{self.shop}/providers/Microsoft.Storage/storageAccounts/shopuploads"

    def without_crds_the_pods_are_ready_and_the_log_says_what_to_do(self) -> None:
        self.release.install(installCRDs=False)
        assert len(list_pods()) == 4
        for pod in list_pods():
            assert "set the chart's crdPattern" in read_log(pod), read_log(pod)

    def a_missing_or_wrong_credential_is_explained_and_mended_with_no_restart(self) -> None:
        self.release.upgrade(installCRDs=True)
        apply_objects(build_group("first"))
        message = wait_for_reason("CredentialNotFound")
        assert "AZURE_SUBSCRIPTION_ID" in message and "aso-credential" in message, message

        self.sim.call("PUT", "/clients/with-secret", {"secret": "right"})
        wrong = self.identity | {"azureClientID": "with-secret", "azureClientSecret": "wrong"}
        self.release.upgrade(**wrong, podAnnotations={"start": "afresh"})
        message = wait_for_reason("AuthenticationFailed")
        assert "AZURE_CLIENT_SECRET" in message, message
        self.prometheus.wait_for('rate(armature_arm_sign_ins_total{result="failure"}[1m]) > 0')

        before = collect_uids(list_pods())
        self.release.upgrade(azureClientSecret="right")
        # An edit to a pod has the kubelet refresh its files now, and not within a minute.
        run_command("kubectl", "annotate", "pods", "--all", "--namespace", SYSTEM, "refresh=now")
        wait_until_ready()
        wait_for_stable_pods()
        assert collect_uids(list_pods()) == before

        run_command("kubectl", "delete", "resourcegroup", "first")
        self.release.uninstall()
        run_command("kubectl", "delete", "customresourcedefinitions", "--all")

    def one_install_takes_the_example_to_ready_and_its_pod_reads_the_exports(self) -> None:
        self.release.install(**self.identity, useWorkloadIdentityAuth=True)
        example = (PROJECT / "deploy/examples/workload-identity.yaml").read_text()
        run_command(
            "kubectl", "apply", "--filename=-", text=example.replace("busybox:1.37", BUSYBOX)
        )
        wait_until_ready()
        identity = (
            f"{self.shop}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/shop-app"
        )
        client = self.sim.call("GET", f"/resources{identity}")["properties"]["clientId"]
        account = self.sim.call("GET", f"/resources{self.account}")["properties"]
        expected = f"{client} reads {account['primaryEndpoints']['blob']}\n"
        wait_until(f"the app to print {expected}", lambda: read_log(wait_for_app_pod()) == expected)
        annotations = get_objects("serviceaccount", "shop-app")["metadata"]["annotations"]
        assert annotations["azure.workload.identity/client-id"] == client
        sign_ins = {"tokens": True, "client": self.identity["azureClientID"]}
        auth_methods = {
            item["body"]["credential"] for item in self.sim.call("POST", "/requests", sign_ins)
        }
        assert auth_methods == {"assertion"}, auth_methods

    def a_rotated_key_restarts_the_pod_with_the_new_value(self) -> None:
        run_command("kubectl", "rollout", "status", "deployment/shop-app")
        old = wait_for_app_pod()
        old_key = get_variable(old, "STORAGE_KEY")
        self.sim.call("POST", f"/rotate-keys{self.account}")
        new_key = get_variable(wait_for_app_pod(other_than=old), "STORAGE_KEY")
        exported = base64.b64decode(
            get_objects("secret", "shop-storage")["data"]["STORAGE_KEY"]
        ).decode()
        assert old_key and old_key != new_key == exported

    def each_component_scales_and_switches_off_while_objects_converge(self) -> None:
        for component, key in COMPONENTS.items():
            for replicas in (3, 1):
                apply_work()
                self.release.upgrade("--no-hooks", **{key: {"replicas": replicas}})
                apply_work()
                self.wait_for_even_shares(component, replicas)
                wait_until_ready()
            self.release.upgrade("--no-hooks", **{key: {"enabled": False}})
            apply_work()
            self.wait_until_missed(component)
            self.release.upgrade("--no-hooks", **{key: {"enabled": True}})
            wait_until_ready()
        puts = self.sim.call("POST", "/requests", {"methods": ["PUT"], "path": "*/work-*"})
        paths = [put["path"] for put in puts]
        assert len(paths) == len(set(paths)) == 3 * 5 * len(COMPONENTS), sorted(paths)

    def wait_for_even_shares(self, component: str, replicas: int) -> None:
        def is_even() -> bool:
            shares = [sum_metric(pod, "armature_shards_held") for pod in list_pods(component)]
            return (len(shares), sum(shares)) == (replicas, 64) and max(shares) - min(shares) <= 1

        wait_until(f"{replicas} of {component} to share the shards", is_even)

    def wait_until_missed(self, component: str) -> None:
        wait_until(
            f"an object that waits for {component}", lambda: component in str(list_unready())
        )

    def an_upgrade_writes_nothing_to_azure_and_rolls_no_app(self) -> None:
        write_count, app, before = (
            self.sim.count_writes(),
            wait_for_app_pod(),
            collect_uids(list_pods()),
        )
        self.release.upgrade(podAnnotations={"upgraded": "yes"})
        assert not before & collect_uids(list_pods())
        [reconciler], objects = list_pods("arm-reconciler"), len(get_objects("azure")["items"])
        wait_until(
            "two checks of every resource",
            lambda: sum_metric(reconciler, "armature_arm_writes_avoided_total") >= 2 * objects,
        )
        assert (self.sim.count_writes(), collect_uids([wait_for_app_pod()]), list_unready()) == (
            write_count,
            collect_uids([app]),
            [],
        )

    def prometheus_scrapes_all_four_and_every_query_has_data(self) -> None:
        self.sim.call("PATCH", f"/resources{self.account}", {"sku": {"name": "Standard_GRS"}})
        self.prometheus.wait_for("armature_drift_total")
        refusal = {"status": 429, "code": "TooManyRequests", "message": "Slow down."}
        for effect in ({"error": refusal}, "dropReply"):
            fault = {"match": {"path": self.account}, "effect": effect, "times": 2}
            self.sim.call("POST", "/faults", fault | {"headers": {"retry-after": "3"}})
        self.prometheus.check_scrapes()
        print(f"   {self.prometheus.check_dashboard()} dashboard queries have data")
        print(f"   {self.prometheus.check_manual()} metrics are scraped and documented")
        triggered = ["ComponentDown", "ObjectsNotReady", "SignInFailing", "Throttled"]
        self.prometheus.check_alerts([f"Armature{name}" for name in triggered])
        wait_until_ready()

    def a_deleted_target_namespace_goes_and_holds_up_no_other(self) -> None:
        run_command("kubectl", "create", "namespace", "team")
        self.release.upgrade(azureTargetNamespaces=["default", "team"])
        # Pods go first, in rounds that count no other kind.
        container = {"name": "slow", "image": BUSYBOX, "command": ["sleep", "3600"]}
        spec = {"containers": [container], "terminationGracePeriodSeconds": 3}
        apply_objects(
            build_group("team"), build_manifest("v1", "Pod", "slow", spec=spec), namespace="team"
        )
        apply_work("team", owner="team")
        wait_until_ready()
        run_command("kubectl", "wait", "--for=condition=Ready", "--namespace=team", "pod/slow")
        hold = {"match": {"methods": ["DELETE"]}, "effect": "hold"}
        self.sim.call("POST", "/faults", hold)
        run_command("kubectl", "delete", "namespace", "team", "--wait=false")
        wait_until(
            "the Roles to be kept", lambda: "keeps its rights" in str(get_objects("ns", "team"))
        )
        self.sim.call("DELETE", "/faults")
        wait_until(
            "the namespace to be deleted",
            lambda: "namespace/team" not in run_command("kubectl", "get", "ns", "-oname"),
        )
        assert self.sim.call("POST", "/ids", {"path": "*/resourceGroups/team*"}) == []

        # New pods cannot list the namespace that has gone.
        run_command("kubectl", "delete", "pods", "--all", "--namespace", SYSTEM)
        apply_work()
        wait_until_ready()
        assert "take it out of the chart's azureTargetNamespaces" in read_log(
            list_pods("arm-reconciler")[0]
        )

    def an_uninstall_deletes_nothing_in_azure_and_leaves_no_rights(self) -> None:
        def state() -> Any:
            objects = collect_uids(get_objects(KINDS)["items"])
            return self.sim.count_writes(), self.sim.call("POST", "/ids", {}), objects

        before = state()
        self.release.uninstall()
        assert state() == before and before[1] and not list_unready()
        kinds = "clusterroles,clusterrolebindings,roles,rolebindings,validatingadmissionpolicies"
        assert get_objects(kinds, "-A", "--selector=app.kubernetes.io/name=armature")["items"] == []

    ALL = [
        without_crds_the_pods_are_ready_and_the_log_says_what_to_do,
        a_missing_or_wrong_credential_is_explained_and_mended_with_no_restart,
        one_install_takes_the_example_to_ready_and_its_pod_reads_the_exports,
        a_rotated_key_restarts_the_pod_with_the_new_value,
        each_component_scales_and_switches_off_while_objects_converge,
        an_upgrade_writes_nothing_to_azure_and_rolls_no_app,
        prometheus_scrapes_all_four_and_every_query_has_data,
        a_deleted_target_namespace_goes_and_holds_up_no_other,
        an_uninstall_deletes_nothing_in_azure_and_leaves_no_rights,
    ]


def explain_failure() -> None:
    own_metrics = "--selector=app.kubernetes.io/name=armature"
    for arguments in (
        ["get", "pods", "--all-namespaces"],
        ["get", KINDS, "--all-namespaces"],
        ["logs", "--namespace", SYSTEM, own_metrics, "--prefix", "--tail=25"],
    ):
        subprocess.run(["kubectl", *arguments])


def main(binaries: str, chart: str, image: str, server: str, promtool: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        sim = Simulator(Path(binaries) / "arm-sim", Path(scratch))
        prometheus = Prometheus(Path(server), Path(promtool), Path(scratch))
        try:
            scenarios = Scenarios(sim, Release(Path(chart), image, sim), prometheus)
            for scenario in Scenarios.ALL:
                began = time.monotonic()
                scenario(scenarios)
                print(f"ok {scenario.__name__} ({time.monotonic() - began:.0f} s)", flush=True)
        except Exception:
            explain_failure()
            raise
        finally:
            for process in (sim.process, prometheus.process):
                process.terminate()
                process.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
