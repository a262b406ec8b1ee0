"""Tasks on Kubeflow: GPU hosts for training, and each key as a Secret on its own signing task alone."""

from kfp import kubernetes
from kfp.dsl import PipelineTask

from privreg.platforms.on_cluster import ClusterPlacement
from privreg.platforms.settings import GPU_RESOURCE, TASK_LABEL, TRUST_CONFIG_MAP, Resources, key_secret
from privreg.signing.trust import Role
from privreg.steps import host

_QUEUE_MINUTES = 24 * 60


class KubeflowPlacement(ClusterPlacement):
    def retry_options(self, resources: Resources) -> dict[str, str]:
        # Argo takes the maximum backoff, an hour by default, as a deadline for all tries together, and kills a retry
        # that passes it. Under KFP's own manifests it would retry only a lost pod, and none that exits with an error.
        minutes = (self.cluster.retries + 1) * (resources.minutes + _QUEUE_MINUTES)
        return {"backoff_max_duration": f"{60 * minutes}s", "policy": "Always"}

    def _pod(self, task: PipelineTask, kind: str, *, retry: bool = True) -> PipelineTask:
        cluster = self.cluster
        image, resources = (
            (cluster.images.train, cluster.training) if kind == "training" else (cluster.images.eval, cluster.other)
        )
        self.fit_out(task, image, resources, retry=retry)
        task.set_cpu_request(f"{resources.cpus:g}").set_memory_request(resources.memory)
        kubernetes.set_timeout(task, 60 * resources.minutes)
        kubernetes.add_pod_label(task, TASK_LABEL, kind)
        if cluster.kubeflow.image_pull_secrets:
            kubernetes.set_image_pull_secrets(task, cluster.kubeflow.image_pull_secrets)
        if kind in ("checking", "signing"):
            kubernetes.use_config_map_as_volume(task, TRUST_CONFIG_MAP, host.TRUST_FOLDER)
        return task

    def preparing(self, task: PipelineTask) -> PipelineTask:
        return self._pod(super().preparing(task), "preparing")

    def training(self, task: PipelineTask, title: str) -> PipelineTask:
        settings = self.cluster.kubeflow
        self._pod(super().training(task, title), "training")
        kubernetes.empty_dir_mount(task, "shared-memory", "/dev/shm", "Memory", settings.shared_memory)
        if self.cluster.gpus:
            task.set_accelerator_type(GPU_RESOURCE).set_accelerator_limit(self.cluster.gpus)
            for label, value in settings.node_selector.items():
                kubernetes.add_node_selector(task, label, value)
            for toleration in settings.tolerations:
                kubernetes.add_toleration(task, **toleration.model_dump())
        return task

    def checking(self, task: PipelineTask, *, retry: bool = True) -> PipelineTask:
        return self._pod(super().checking(task), "checking", retry=retry)

    def annotating(self, task: PipelineTask) -> PipelineTask:
        settings = self.cluster.kubeflow
        if settings.registry_variables:
            names = {name: name for name in settings.registry_variables}
            kubernetes.use_secret_as_env(task, settings.registry_secret, names)
        return super().annotating(task)

    def signing(self, task: PipelineTask, role: Role, title: str) -> PipelineTask:
        self._pod(super().signing(task, role, title), "signing")
        if signer := self.cluster.kubeflow.signers.get(role):
            return task.set_env_variable(host.key_variable(role), signer)
        kubernetes.use_secret_as_volume(task, key_secret(role), host.KEY_FOLDER)
        return kubernetes.use_secret_as_env(task, key_secret(role), {"password": "COSIGN_PASSWORD"})
