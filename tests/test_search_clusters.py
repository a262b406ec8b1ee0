"""The search's pipeline, as compiled."""

import json

import pytest
from pods import all_tasks, documents
from test_compile import containers

from privreg.platforms.compile import TEMPLATE, pipeline_yaml


@pytest.mark.parametrize("target", ["kubeflow", "vertex"])
def test_it_fans_out_with_no_loop_and_no_task_has_a_key(target):
    spec, *_ = documents(compiled := pipeline_yaml(TEMPLATE, target, "search"))
    tasks = all_tasks(spec)
    assert set(tasks["search-frontier"]["dependentTasks"]) >= {"search-trial", "search-trial-2"}
    assert not tasks["search-frontier"]["cachingOptions"].get("enableCache")
    assert not any(word in compiled for word in (b"Iterator", b"secret", b"gcpkms", b"PRIVREG_TRUST"))
    for name, container in containers(spec).items():
        assert (TEMPLATE.images.train in json.dumps(container)) == (name != "exec-search-frontier")
