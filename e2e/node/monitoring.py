"""A real Prometheus, which finds the pods by their annotations."""

import json
import os
import re
import subprocess
import time
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

from cluster import COMPONENTS, PROJECT, list_pods, scrape_metrics, wait_until

ADDRESS = "127.0.0.1:9090"
FILES = PROJECT / "charts/armature/files"
# These two labels keep Azure Service Operator's spelling, for the dashboards written for it.
ASO_SPELLING = re.compile(r"azure_\w+ label names should be written in 'snake_case' not 'camel")


class Prometheus:
    def __init__(self, server: Path, promtool: Path, scratch: Path) -> None:
        self.promtool, self.started = promtool, time.time()
        pod = "__meta_kubernetes_pod"
        job = {
            "job_name": "pods",
            "kubernetes_sd_configs": [{"role": "pod", "kubeconfig_file": os.environ["KUBECONFIG"]}],
            "relabel_configs": [
                {
                    "source_labels": [f"{pod}_annotation_prometheus_io_scrape"],
                    "regex": "true",
                    "action": "keep",
                },
                {
                    "source_labels": [f"{pod}_ip", f"{pod}_annotation_prometheus_io_port"],
                    "separator": ":",
                    "target_label": "__address__",
                },
                {"source_labels": ["__meta_kubernetes_namespace"], "target_label": "namespace"},
                {"source_labels": [f"{pod}_name"], "target_label": "pod"},
            ],
        }
        config = {
            "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
            "rule_files": [str(FILES / "alerts.yaml")],
            "scrape_configs": [job],
        }
        (scratch / "prometheus.yaml").write_text(json.dumps(config))
        flags = ["--config.file=prometheus.yaml", f"--web.listen-address={ADDRESS}"]
        self.process = subprocess.Popen([server, *flags, "--log.level=error"], cwd=scratch)

    def call(self, path: str, **query: Any) -> Any:
        url = f"http://{ADDRESS}/api/v1/{path}?{urllib.parse.urlencode(query)}"
        with urllib.request.urlopen(url) as reply:
            return json.load(reply)["data"]

    def query_history(self, query: str) -> list[Any]:
        """The series that have held a number at some time since the start."""
        found = self.call("query_range", query=query, start=self.started, end=time.time(), step=2)
        return [
            item for item in found["result"] if any(value != "NaN" for _, value in item["values"])
        ]

    def wait_for(self, query: str) -> None:
        wait_until(f"data for {query}", lambda: self.query_history(query))

    def check_scrapes(self) -> None:
        for component in COMPONENTS:
            self.wait_for(f'sum(armature_shards_held{{controller="{component}"}}) == 64')
        for pod in list_pods():
            command = [str(self.promtool), "check", "metrics"]
            process = subprocess.run(
                command, input=scrape_metrics(pod), capture_output=True, text=True
            )
            findings = (process.stdout + process.stderr).splitlines()
            assert process.returncode == 0 or findings, process
            assert all(ASO_SPELLING.match(finding) for finding in findings), findings

    def check_manual(self) -> int:
        scraped = self.call("label/__name__/values")
        names = {re.sub("_(bucket|sum|count)$", "", name) for name in scraped}
        own_metrics = {name for name in names if name.startswith(("armature_", "azure_"))}
        manual = (PROJECT / "docs/metrics.md").read_text()
        documented = set(re.findall(r"^\| `((?:armature|azure)_\w+)`", manual, re.MULTILINE))
        assert own_metrics == documented, own_metrics ^ documented
        return len(own_metrics)

    def check_dashboard(self) -> int:
        dashboard = json.loads((FILES / "dashboard.json").read_text())
        queries = [
            item["expr"] for panel in dashboard["panels"] for item in panel.get("targets", [])
        ]
        for query in queries:
            self.wait_for(query.replace("$__rate_interval", "1m").replace("$namespace", ".*"))
        return len(queries)

    def check_alerts(self, triggered: list[str]) -> None:
        rules = [rule for group in self.call("rules")["groups"] for rule in group["rules"]]
        assert rules and all(rule["health"] == "ok" for rule in rules), rules
        for name in triggered:
            self.wait_for(f'ALERTS{{alertname="{name}"}}')
