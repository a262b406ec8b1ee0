"""The search's pipeline, compiled and submitted."""

import json

import pytest
from pods import all_tasks, documents, images
from test_clusters import failures, kubeflow
from test_compile import containers

from privreg.platforms.compile import TEMPLATE, pipeline_yaml
from privreg.project.search import search


@pytest.mark.parametrize("target", ["kubeflow", "vertex"])
def test_it_fans_out_with_no_loop_and_no_task_has_a_key(target):
    spec, *_ = documents(compiled := pipeline_yaml(TEMPLATE, target, "search"))
    tasks = all_tasks(spec)
    assert set(tasks["search-frontier"]["dependentTasks"]) >= {"search-trial", "search-trial-2"}
    assert not tasks["search-frontier"]["cachingOptions"].get("enableCache")
    assert not any(word in compiled for word in (b"Iterator", b"secret", b"gcpkms", b"PRIVREG_TRUST"))
    for name, container in containers(spec).items():
        assert (TEMPLATE.images.train in json.dumps(container)) == (name != "exec-search-frontier")


def test_a_search_on_kubeflow_leaves_settings_here(project):
    images()
    with kubeflow(project, reference_pods=1) as (backend, bucket, folder):
        found = search(folder, grid={"input_noise": [0.25]}, target="kubeflow")
        assert failures(backend.runs[0]) == {}
        assert found.settings == folder / "input_noise-0.25.yaml"
        assert sorted(file.name for file in bucket.glob("staging/searches/*/*")) == [
            "request.json",
            "split.safetensors",
        ]
        assert not list(bucket.glob("staging/data/*/*"))
