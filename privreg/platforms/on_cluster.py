"""What Kubeflow and Vertex tasks have in common: images by digest, resources and retries."""

from kfp.dsl import PipelineTask

from privreg.pipelines.placement import Placement
from privreg.platforms.settings import Cluster, Resources
from privreg.steps import host


class ClusterPlacement(Placement):
    def __init__(self, cluster: Cluster, *, cache: bool = True) -> None:
        # Asking for cuda outright makes a task that finds no GPU stop, and not crawl on a CPU.
        super().__init__("cuda" if cluster.gpus else "cpu", cluster.reference_pods, cache=cache)
        self.cluster = cluster

    def retry_options(self, resources: Resources) -> dict[str, str]:
        """What this platform needs of `set_retry`, beyond the count and the backoff."""
        return {}

    def fit_out(self, task: PipelineTask, image: str, resources: Resources, *, retry: bool = True) -> PipelineTask:
        task.set_container_image(image).set_env_variable(host.IMAGE_VARIABLE, image)
        task.set_cpu_limit(f"{resources.cpus:g}").set_memory_limit(resources.memory)
        # Numerical libraries count the node's cores, not the pod's.
        task.set_env_variable("OMP_NUM_THREADS", str(max(1, int(resources.cpus))))
        if retry and self.cluster.retries:
            task.set_retry(
                self.cluster.retries, backoff_duration="30s", backoff_factor=2, **self.retry_options(resources)
            )
        return task
