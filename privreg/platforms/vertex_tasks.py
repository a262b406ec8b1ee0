"""Tasks on Vertex AI: the run signs with Cloud KMS, and training runs under an account that cannot.

A run has one service account. If that were the training account, it would have to be able to start
jobs as the signer, and so could any code in a training task. So the run has the signing account, and each
train-image task is a small launcher that starts the real command as a custom job under the training account.
"""

from kfp.dsl import PipelineTask

from privreg.errors import InputError
from privreg.platforms.on_cluster import ClusterPlacement
from privreg.platforms.settings import Cluster, Resources, Vertex
from privreg.platforms.vertex_launcher import Launch
from privreg.signing.trust import Role
from privreg.steps import host


def vertex_settings(cluster: Cluster) -> Vertex:
    if cluster.vertex is None:
        raise InputError("cluster.vertex: is missing", "docs/clusters.md lists its settings.")
    return cluster.vertex


class VertexPlacement(ClusterPlacement):
    def __init__(self, cluster: Cluster, *, cache: bool = True) -> None:
        super().__init__(cluster, cache=cache)
        self.vertex = vertex_settings(cluster)

    def _on_eval_image(self, task: PipelineTask, *, retry: bool = True) -> PipelineTask:
        self.fit_out(task, self.cluster.images.eval, self.cluster.other, retry=retry)
        return task.set_env_variable(host.TIME_LIMIT_VARIABLE, str(60 * self.cluster.other.minutes))

    def preparing(self, task: PipelineTask) -> PipelineTask:
        return self._on_eval_image(super().preparing(task))

    def training(self, task: PipelineTask, title: str) -> PipelineTask:
        cluster, vertex = self.cluster, self.vertex
        launch = Launch(
            endpoint=vertex.api_endpoint,
            parent=vertex.parent,
            title=f"privreg {title}",
            image=cluster.images.train,
            account=vertex.training_account,
            machine_type=vertex.machine_type or ("g2-standard-8" if cluster.gpus else "n1-standard-8"),
            accelerator=vertex.accelerator if cluster.gpus else None,
            accelerators=cluster.gpus,
            seconds=60 * cluster.training.minutes,
        )
        task.container_spec.command = [*launch.command(), *task.container_spec.command]
        waiting = Resources(cpus=1, memory="2G", minutes=cluster.training.minutes)
        return self.fit_out(super().training(task, title), cluster.images.eval, waiting)

    def checking(self, task: PipelineTask, *, retry: bool = True) -> PipelineTask:
        self._on_eval_image(super().checking(task), retry=retry)
        return task.set_env_variable(host.TRUST_VARIABLE, self.vertex.trust)

    def signing(self, task: PipelineTask, role: Role, title: str) -> PipelineTask:
        self.checking(super().signing(task, role, title))
        key = getattr(self.vertex.signers, role)
        return task.set_env_variable(host.key_variable(role), key) if key else task
