"""The process in which KFP's local runner executes the graph. It is its own because KFP patches `print`."""

import gc
import json
import os
import shlex
import signal
import sys
import threading
import traceback
import warnings

from privreg.platforms import local_server


def _stop_with_parent() -> None:
    """Standard input closes when the parent dies, however it dies. Tasks get an empty one."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def main() -> None:
    request = json.loads(sys.stdin.readline())
    _stop_with_parent()
    # macOS's own libraries do not survive a fork.
    python = local_server.start() if sys.platform == "linux" else shlex.quote(sys.executable)
    gc.set_threshold(200_000)

    from kfp import local

    from privreg.pipelines.gate import gate_pipeline
    from privreg.pipelines.placement import Placement

    warnings.simplefilter("ignore")  # that images and display names mean nothing here
    # KFP pastes this into a shell script as it stands.
    sys.executable = python
    try:
        local.init(local.SubprocessRunner(use_venv=False), pipeline_root=request["root"], raise_on_error=False)
        gate_pipeline(Placement(request["device"]), replays=request["replays"])(**request["arguments"])
    except Exception:
        traceback.print_exc()
    finally:
        # The server goes too. The parent judges the run by its artifacts.
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
