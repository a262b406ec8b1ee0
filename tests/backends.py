"""Stand-ins for the Kubeflow Pipelines and Vertex AI APIs. Requests are checked against the official clients' types."""

import json
import os
import threading
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import kfp_server_api
from google.protobuf.json_format import ParseDict
from kfp.kubernetes import kubernetes_executor_config_pb2
from kfp.pipeline_spec import pipeline_spec_pb2
from pods import Run
from stores import answering


class Backend:
    """Executes each run that it is sent, unless `execute` is off."""

    def __init__(self, signers, execute=True):
        self.signers, self.execute, self.runs, self.schedules, self.requests = signers, execute, [], [], []

    def start(self, spec, arguments, root, equip):
        ParseDict(spec, pipeline_spec_pb2.PipelineSpec())
        self.runs.append(run := Run(spec, arguments, root, equip))
        if self.execute:
            threading.Thread(target=run.execute, daemon=True).start()
        return len(self.runs) - 1

    @contextmanager
    def serving(self):
        def answer(request, body):
            self.requests.append(request)
            status, reply = self.answer(request.command, urlsplit(request.path).path, json.loads(body or "{}"))
            return status, json.dumps(reply).encode()

        with answering(answer) as port:
            self.address = f"http://127.0.0.1:{port}"
            yield self


class Kubeflow(Backend):
    def equip(self, platform):
        def add(pod, executor):
            settings = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"][executor]
            ParseDict(settings, kubernetes_executor_config_pb2.KubernetesExecutorConfig())
            for volume in settings.get("configMapAsVolume", []):
                assert volume["configMapName"] == "privreg-trust"
                pod.files[f"{volume['mountPath']}/trust.yaml"] = self.signers.trust
                for key in self.signers.folder.glob("keys/*.pub"):
                    pod.files[f"{volume['mountPath']}/keys/{key.name}"] = key
            for volume in settings.get("secretAsVolume", []):
                role = volume["secretName"].removeprefix("privreg-").removesuffix("-key").replace("-", "_")
                pod.files[f"{volume['mountPath']}/{role}.key"] = self.signers.key(role)
            for secret in settings.get("secretAsEnv", []):
                for entry in secret["keyToEnv"]:
                    pod.variables[entry["envVar"]] = os.environ[entry["envVar"]]

        return add

    def answer(self, method, path, body):
        resource, _, name = path.removeprefix("/apis/v2beta1/").partition("/")
        if method == "POST":
            model = {"experiments": "Experiment", "runs": "Run", "recurringruns": "RecurringRun"}[resource]
            assert set(body) <= set(getattr(kfp_server_api, f"V2beta1{model}").attribute_map.values())
            self.last_body = body
        if resource == "experiments":
            return 200, {"experiment_id": "experiment"} if method == "POST" else {}
        if resource == "recurringruns":
            self.schedules.append(body)
            return 200, {"recurring_run_id": "schedule"}
        if method == "POST":
            specs, runtime = body["pipeline_spec"], body["runtime_config"]
            equip = self.equip(specs["platform_spec"])
            return 200, {
                "run_id": str(
                    self.start(specs["pipeline_spec"], runtime["parameters"], runtime["pipeline_root"], equip)
                )
            }
        run = self.runs[int(name)]
        state = "SUCCEEDED" if run.succeeded else "FAILED" if run.ended else "RUNNING"
        tasks = [{"display_name": task, "state": value} for task, value in dict(run.states).items()]
        return 200, {"run_id": name, "state": state, "run_details": {"task_details": tasks}}


class Vertex(Backend):
    """There is no Cloud KMS here. A signing task's key is a file, which only the signing account is given."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.jobs = []

    def equip(self, job):
        def add(pod, executor):
            pod.variables["STORAGE_EMULATOR_HOST"] = os.environ["STORAGE_EMULATOR_HOST"]
            for entry in job["pipelineSpec"]["deploymentSpec"]["executors"][executor]["container"]["env"]:
                if entry["value"].startswith("gcpkms://") and job["serviceAccount"].startswith("signing@"):
                    pod.files["/kms/key"] = self.signers.key(entry["value"].rpartition("/")[2])
                    pod.variables[entry["name"]] = "/kms/key"

        return add

    def custom_job(self, body):
        self.jobs.append(body)
        (pool,) = body["jobSpec"]["workerPoolSpecs"]
        container, run = pool["containerSpec"], self.runs[-1]
        pod = replace(run.pod, files={})
        result = pod.run(container["imageUri"], container["command"] + container["args"], container["env"])
        run.logs[pod.task] = result.stdout + result.stderr
        body["state"] = "JOB_STATE_FAILED" if result.returncode else "JOB_STATE_SUCCEEDED"

    def answer(self, method, path, body):
        from google.cloud import aiplatform_v1 as api

        parent, resource, name = "/".join((parts := path.split("/"))[2:6]), parts[6], parts[-1]
        if method == "POST":
            message = {"pipelineJobs": api.PipelineJob, "schedules": api.Schedule, "customJobs": api.CustomJob}[
                resource
            ]
            ParseDict(body, message.pb()())
            self.last_body = body
        if resource == "schedules":
            self.schedules.append(body)
            return 200, {"name": f"{parent}/schedules/1"}
        if resource == "customJobs" and method == "POST":
            name, body["state"] = str(len(self.jobs)), "JOB_STATE_RUNNING"
            threading.Thread(target=self.custom_job, args=(body,), daemon=True).start()
            return 200, {"name": f"{parent}/customJobs/{name}", "state": "JOB_STATE_PENDING"}
        if name == "customJobs":
            return 200, {}
        if resource == "customJobs":
            return 200, {"name": f"{parent}/customJobs/{name}", "state": self.jobs[int(name)]["state"]}
        if method == "POST":
            runtime = body["runtimeConfig"]
            name = self.start(
                body["pipelineSpec"], runtime["parameterValues"], runtime["gcsOutputDirectory"], self.equip(body)
            )
        run = self.runs[int(name)]
        state = "SUCCEEDED" if run.succeeded else "FAILED" if run.ended else "RUNNING"
        tasks = [{"taskName": task, "state": value, "parentTaskId": 1} for task, value in dict(run.states).items()]
        return 200, {
            "name": f"{parent}/pipelineJobs/{name}",
            "state": f"PIPELINE_STATE_{state}",
            "jobDetail": {"taskDetails": tasks},
        }
