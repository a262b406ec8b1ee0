"""Runs the rest of its command line as a Vertex AI custom job under another account, and waits for it.

The job sees the same mounted bucket, so it reads and writes the task's artifacts itself.

    python3 -m privreg.platforms.vertex_launcher LAUNCH_JSON COMMAND...
"""

import signal
import sys
import time
from typing import Any

from privreg.contracts.document import Document, canonical, sha256
from privreg.errors import RunError
from privreg.platforms.vertex_api import TIMEOUT, patiently, vertex_client
from privreg.progress import stage
from privreg.steps import host
from privreg.steps.task import task

_ENDED = (
    "JOB_STATE_SUCCEEDED",
    "JOB_STATE_FAILED",
    "JOB_STATE_CANCELLED",
    "JOB_STATE_EXPIRED",
    "JOB_STATE_PARTIALLY_SUCCEEDED",
)
_LABEL = "privreg-task"
_OUTAGE_SECONDS = 600


class Launch(Document):
    endpoint: str
    parent: str
    title: str
    image: str
    account: str
    machine_type: str
    accelerator: str | None
    accelerators: int
    seconds: int

    def command(self) -> list[str]:
        return ["python3", "-m", "privreg.platforms.vertex_launcher", self.model_dump_json()]

    def job(self, command: list[str]) -> dict[str, Any]:
        machine: dict[str, Any] = {"machine_type": self.machine_type}
        if self.accelerator:
            machine |= {"accelerator_type": self.accelerator, "accelerator_count": self.accelerators}
        container = {
            "image_uri": self.image,
            "command": command[:1],
            "args": command[1:],
            "env": [{"name": host.IMAGE_VARIABLE, "value": self.image}],
        }
        return {
            "display_name": self.title,
            "job_spec": {
                "service_account": self.account,
                "scheduling": {"timeout": {"seconds": self.seconds}},
                "worker_pool_specs": [{"replica_count": 1, "machine_spec": machine, "container_spec": container}],
            },
        }

    def _started(self, client: Any, command: list[str]) -> Any:
        """A try that was killed, or never heard its answer, leaves a job running. That one is followed."""
        # The command names the task's outputs, so no other task has this label.
        label = sha256(canonical(job := self.job(command)))[:32]
        request = {"parent": self.parent, "filter": f"labels.{_LABEL}={label}"}
        for earlier in client.list_custom_jobs(request, **patiently(_OUTAGE_SECONDS)):
            if earlier.state.name not in (*_ENDED, "JOB_STATE_CANCELLING"):
                return earlier
        return client.create_custom_job(
            parent=self.parent, custom_job=job | {"labels": {_LABEL: label}}, timeout=TIMEOUT
        )

    def run(self, command: list[str]) -> None:
        with vertex_client("JobService", self.endpoint) as client:
            job = self._started(client, command)
            stage(f"Waiting for {job.name}")
            pause = 0.25
            try:
                while job.state.name not in _ENDED:
                    time.sleep(pause := min(1.2 * pause, 15))
                    job = client.get_custom_job(name=job.name, **patiently(_OUTAGE_SECONDS))
            except BaseException:
                # A cancelled run must not leave a GPU running.
                client.cancel_custom_job(name=job.name, timeout=TIMEOUT)
                raise
        if job.state.name != "JOB_STATE_SUCCEEDED":
            raise RunError(f"{job.name} ended as {job.state.name}: {job.error.message}", "See that job's log.")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with task():
        Launch.model_validate_json(sys.argv[1]).run(sys.argv[2:])
