"""Data-parallel training on one machine, through torch's own launcher. Each process takes a share of every batch."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from privreg.errors import PrivregError, RunError

T = TypeVar("T")


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def processes() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def average_gradients(gradients: list[Tensor]) -> None:
    if processes() > 1:
        flat = torch.cat([gradient.flatten() for gradient in gradients])
        distributed.all_reduce(flat)
        for gradient, summed in zip(gradients, flat.split([each.numel() for each in gradients]), strict=True):
            gradient.copy_(summed.view_as(gradient) / processes())


def follow_first(tensors: Iterable[Tensor]) -> None:
    """Give every process the first one's values, such as BatchNorm's running statistics."""
    for tensor in tensors if processes() > 1 else ():
        distributed.broadcast(copy := tensor.contiguous(), 0)
        tensor.copy_(copy)


def _worker(on_gpu: bool, threads: int, work: Callable[..., Any], *arguments: Any) -> Any:
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
    torch.set_num_threads(threads)
    if on_gpu:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if on_gpu else "gloo")
    try:
        return work(*arguments)
    except PrivregError as error:
        return error
    finally:
        distributed.destroy_process_group()


def launch(count: int, device: torch.device, work: Callable[..., T], *arguments: Any) -> T:
    """Run `work` in `count` processes, one for each GPU if there are GPUs, and return what the first returns."""
    if count == 1:
        return work(*arguments)
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.launcher.api import LaunchConfig, elastic_launch

    if (on_gpu := device.type == "cuda") and torch.cuda.device_count() < count:
        raise RunError(f"training.processes is {count}, and PyTorch finds {torch.cuda.device_count()} GPUs")
    config = LaunchConfig(
        min_nodes=1,
        max_nodes=1,
        nproc_per_node=count,
        run_id="privreg",
        rdzv_backend="c10d",
        rdzv_endpoint="127.0.0.1:0",
        local_addr="127.0.0.1",
        max_restarts=0,
    )
    try:
        results = elastic_launch(config, _worker)(on_gpu, max(1, torch.get_num_threads() // count), work, *arguments)
    except ChildFailedError as error:
        raise RunError("a training process stopped unexpectedly", "The task's log shows where.") from error
    for result in results.values():
        if isinstance(result, PrivregError):
            raise result
    return results[0]
