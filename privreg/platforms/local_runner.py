"""The process in which KFP's local runner executes the graph. It is its own because KFP patches `print`."""

import json
import shlex
import sys
import warnings

from kfp import local

from privreg.pipelines.gate import gate_pipeline
from privreg.pipelines.placement import Placement


def main() -> None:
    request = json.load(sys.stdin)
    warnings.simplefilter("ignore")  # that images and display names mean nothing here
    # KFP pastes this path into a shell script as it stands.
    sys.executable = shlex.quote(sys.executable)
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=request["root"], raise_on_error=False)
    gate_pipeline(Placement(request["device"]), replays=request["replays"])(**request["arguments"])


if __name__ == "__main__":
    main()
