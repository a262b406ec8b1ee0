"""Data-parallel training on one machine, through torch's own launcher. Each process takes a share of every batch."""

import json
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, distributed

from privreg import errors
from privreg.errors import PrivregError, RunError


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


def _worker(notes: Path, on_gpu: bool, threads: int, work: Callable[..., Any], *arguments: Any) -> Any:
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
    torch.set_num_threads(threads)
    if on_gpu:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if on_gpu else "gloo")
    try:
        return work(*arguments)
    except PrivregError as error:
        # The others would wait for this one for ever, so it fails, and the launcher stops them.
        (note := notes / str(rank())).write_text(json.dumps([type(error).__name__, error.problems, error.remedy]))
        note.rename(note.with_suffix(".error"))
        raise SystemExit(1) from None
    finally:
        distributed.destroy_process_group()


@contextmanager
def _own_signals() -> Iterator[None]:
    """The launcher answers Ctrl-C with an ordinary exception, and leaves its handlers in place when it is done."""
    from torch.distributed.elastic.multiprocessing.api import SignalException

    taken = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    ours = {each: signal.getsignal(each) for each in taken if threading.current_thread() is threading.main_thread()}
    try:
        yield
    except SignalException:
        raise KeyboardInterrupt from None
    finally:
        for number, handler in ours.items():
            signal.signal(number, handler or signal.SIG_DFL)


def launch[T](count: int, device: torch.device, work: Callable[..., T], *arguments: Any) -> T:
    """Run `work` in `count` processes, one for each GPU if there are GPUs, and return what the first returns."""
    if count == 1:
        return work(*arguments)
    from torch.distributed.elastic.multiprocessing import DefaultLogsSpecs
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.launcher.api import LaunchConfig, elastic_launch

    if (on_gpu := device.type == "cuda") and torch.cuda.device_count() < count:
        raise RunError(f"training.processes is {count}, and PyTorch finds {torch.cuda.device_count()} GPUs")
    threads = max(1, torch.get_num_threads() // count)
    with tempfile.TemporaryDirectory(prefix="privreg-") as notes, _own_signals():
        config = LaunchConfig(
            min_nodes=1,
            max_nodes=1,
            nproc_per_node=count,
            run_id="privreg",
            rdzv_backend="c10d",
            rdzv_endpoint="127.0.0.1:0",
            local_addr="127.0.0.1",
            max_restarts=0,
            logs_specs=DefaultLogsSpecs(log_dir=notes),
        )
        try:
            return elastic_launch(config, _worker)(Path(notes), on_gpu, threads, work, *arguments)[0]
        except ChildFailedError as error:
            if note := min(Path(notes).glob("*.error"), default=None):
                kind, problems, remedy = json.loads(note.read_text())
                raise getattr(errors, kind, RunError)(problems, remedy) from None
            raise RunError("a training process stopped unexpectedly", "The task's log shows where.") from error
