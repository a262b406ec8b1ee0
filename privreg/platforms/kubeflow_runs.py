"""Runs on Kubeflow Pipelines, through its own client."""

import io
import os
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import kfp
from kfp_server_api import ApiException
from urllib3.exceptions import HTTPError, SSLError

from privreg.deadline import time_limit
from privreg.errors import InputError, RunError
from privreg.platforms.runs import UNCONFIRMED, RunRequest, RunState
from privreg.platforms.settings import Cluster

TOKEN_VARIABLE = "PRIVREG_KUBEFLOW_TOKEN"
_SECONDS = 60
_ENDED = ("SUCCEEDED", "FAILED", "SKIPPED", "CANCELED")
# A run's "tasks" are Argo's nodes: also each task's driver, executor and numbered tries, and the graphs round them.
_NOT_A_TASK = re.compile(r"|root|executor|.*-driver|.*\(\d+\)|condition-.*|privreg-.*")


class KubeflowRuns:
    def __init__(self, cluster: Cluster) -> None:
        self.settings = cluster.kubeflow
        if not self.settings.host:
            raise InputError("cluster.kubeflow.host: is missing", "Give the address of the Kubeflow Pipelines API.")

    @contextmanager
    def _client(self) -> Iterator[Any]:
        where = f"Kubeflow Pipelines at {self.settings.host}"
        try:
            # The client prints links and warns of its own version.
            with time_limit(_SECONDS, where), redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
                yield kfp.Client(
                    self.settings.host,
                    # Only a default, which no call here uses. Given "kubeflow", the client first polls the server's
                    # health, and turns any refusal into a timeout.
                    namespace="privreg",
                    existing_token=os.environ.get(TOKEN_VARIABLE),
                    ssl_ca_cert=os.environ.get("SSL_CERT_FILE"),
                )
        except ApiException as error:
            remedy = f"Put a token for that namespace in {TOKEN_VARIABLE}." if error.status in (401, 403) else ""
            raise RunError(f"{where}: {error.status} {error.reason}: {str(error.body)[:500]}", remedy) from error
        except HTTPError as error:
            if isinstance(reason := getattr(error, "reason", None), SSLError):
                raise RunError(f"{where}: {reason}", "Name a private CA's certificate in SSL_CERT_FILE.") from error
            raise RunError(f"{where}: cannot be reached", "Check cluster.kubeflow.host.") from error

    def _answered(self, identifier: str | None) -> str:
        """The client reads any page, such as a login form, as a reply with every field empty."""
        if not identifier:
            raise RunError(
                f"{self.settings.host}: answers, but not as the Kubeflow Pipelines API",
                f"Check cluster.kubeflow.host, which often ends in /pipeline, and the token in {TOKEN_VARIABLE}.",
            )
        return identifier

    def _experiment(self, client: Any) -> str:
        try:
            experiment = client.create_experiment("privreg", namespace=self.settings.namespace)
        except ApiException as error:
            if error.status != 409:
                raise
            # Another submitter made it since the client looked.
            experiment = client.create_experiment("privreg", namespace=self.settings.namespace)
        return self._answered(experiment.experiment_id)

    @contextmanager
    def _submitting(self, request: RunRequest) -> Iterator[tuple[Any, dict[str, Any]]]:
        with self._client() as client, tempfile.TemporaryDirectory() as folder:
            (package := Path(folder, "pipeline.yaml")).write_bytes(request.pipeline)
            options = {
                "experiment_id": self._experiment(client),
                "job_name": request.title,
                "pipeline_package_path": str(package),
                "params": request.arguments,
                "pipeline_root": request.root,
                "service_account": self.settings.service_account,
            }
            # The server chooses the id, so a second request would be a second run.
            try:
                yield client, options
            except (ApiException, HTTPError, RunError) as error:
                if isinstance(error, ApiException) and error.status < 500:
                    raise
                said = f"{error.status} {str(error.body)[:500]}" if isinstance(error, ApiException) else "no answer"
                raise RunError(f"Kubeflow Pipelines at {self.settings.host}: {said}", UNCONFIRMED) from error

    def start(self, request: RunRequest) -> str:
        with self._submitting(request) as (client, options):
            made = client.run_pipeline(**options)
        return self._answered(made.run_id)

    def schedule(self, request: RunRequest, cron: str) -> str:
        with self._submitting(request) as (client, options):
            # Kubeflow's cron expressions start with the second.
            made = client.create_recurring_run(**options, cron_expression=f"0 {cron}", no_catchup=True)
        return self._answered(made.recurring_run_id)

    def state(self, run: str) -> RunState:
        with self._client() as client:
            found = client.get_run(run)
        self._answered(found.run_id)
        if found.error and not found.state:
            # The server's answer, with status 200, for a run that it cannot read back.
            raise RunError(f"run {run}: {found.error.message}")
        details = (found.run_details and found.run_details.task_details) or []
        tasks = [task for task in details if not _NOT_A_TASK.fullmatch(task.display_name or "")]
        return RunState(
            name=(found.state or "PENDING").lower(),
            ended=found.state in _ENDED,
            succeeded=found.state == "SUCCEEDED",
            running=[task.display_name for task in tasks if task.state == "RUNNING"],
            finished=sum(task.state in _ENDED for task in tasks),
            error=(found.error and found.error.message)
            or ", ".join(f"{task.display_name} failed" for task in tasks if task.state == "FAILED"),
        )
