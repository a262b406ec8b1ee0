"""Runs on Vertex AI Pipelines, under the signing account."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ruamel.yaml import YAML

from privreg.errors import RunError
from privreg.platforms.runs import UNCONFIRMED, RunRequest, RunState
from privreg.platforms.settings import Cluster
from privreg.platforms.vertex_api import TIMEOUT, is_transient, patiently, vertex_client
from privreg.platforms.vertex_tasks import vertex_settings

_SECONDS = 2 * TIMEOUT


class VertexRuns:
    def __init__(self, cluster: Cluster) -> None:
        self.settings = vertex_settings(cluster)

    def _job(self, request: RunRequest) -> Any:
        from google.cloud.aiplatform_v1 import PipelineJob
        from google.protobuf.json_format import ParseDict

        job = {
            "displayName": request.title,
            "pipelineSpec": YAML(typ="safe").load(request.pipeline),
            "runtimeConfig": {"gcsOutputDirectory": request.root, "parameterValues": request.arguments},
            "serviceAccount": self.settings.signing_account,
        }
        return PipelineJob.wrap(ParseDict(job, PipelineJob.pb()()))

    @contextmanager
    def _creating(self, service: str) -> Iterator[Any]:
        try:
            with vertex_client(service, self.settings.api_endpoint) as client:
                yield client
        except RunError as error:
            # Retries that run out keep the last failure as their `cause`.
            if is_transient(getattr(error.__cause__, "cause", error.__cause__)):
                raise RunError(error.problems, UNCONFIRMED) from error
            raise

    def start(self, request: RunRequest) -> str:
        parent = self.settings.parent
        with self._creating("PipelineService") as client:
            from google.api_core.exceptions import Conflict

            try:
                return client.create_pipeline_job(
                    parent=parent, pipeline_job=self._job(request), pipeline_job_id=request.id, **patiently(_SECONDS)
                ).name
            except Conflict:
                # The id is this request's own, so an earlier try got through.
                return client.get_pipeline_job(name=f"{parent}/pipelineJobs/{request.id}", **patiently(_SECONDS)).name

    def schedule(self, request: RunRequest, cron: str) -> str:
        # The server chooses a schedule's id, so this is never repeated.
        with self._creating("ScheduleService") as client:
            schedule = {
                "display_name": request.title,
                "cron": cron,
                "max_concurrent_run_count": 1,
                "create_pipeline_job_request": {"parent": self.settings.parent, "pipeline_job": self._job(request)},
            }
            return client.create_schedule(parent=self.settings.parent, schedule=schedule, timeout=TIMEOUT).name

    def state(self, run: str) -> RunState:
        with vertex_client("PipelineService", self.settings.api_endpoint) as client:
            job = client.get_pipeline_job(name=run, timeout=TIMEOUT)
        name, tasks = job.state.name.removeprefix("PIPELINE_STATE_").lower(), job.job_detail.task_details
        return RunState(
            name=name,
            ended=name in ("succeeded", "failed", "cancelled"),
            succeeded=name == "succeeded",
            running=[task.task_name for task in tasks if task.state.name == "RUNNING" and task.parent_task_id],
            finished=sum(task.state.name in ("SUCCEEDED", "SKIPPED", "FAILED") for task in tasks),
            error=job.error.message,
        )
