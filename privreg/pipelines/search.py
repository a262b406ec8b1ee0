"""The search's graph. Its fan-out is fixed when it is compiled, as some backends cannot gather a loop's outputs."""

from kfp import dsl

from privreg.components.search_baseline import search_baseline
from privreg.components.search_frontier import search_frontier
from privreg.components.search_trial import search_trial
from privreg.pipelines.placement import Placement


def search_pipeline(place: Placement) -> dsl.base_component.BaseComponent:
    @dsl.pipeline(name="privreg-search")
    def privreg_search(search_uri: str, search_sha256: str, cache_uri: str = "") -> None:
        """Tries profiles on rows that the gate does not judge on, and shows the privacy-utility frontier.

        Args:
            search_uri: The folder that `privreg search --target` uploads.
            search_sha256: The digest of its request.json, which binds the rest.
            cache_uri: A folder for checkpoints and finished training.
        """
        inputs = dsl.importer(search_uri, dsl.Dataset).output
        search = {"inputs": inputs, "search_sha256": search_sha256}
        work = {**search, "device": place.device, "cache": cache_uri}
        baseline, trials = place.training(search_baseline(**work), "baseline").output, {}
        for shard in range(shards := place.reference_tasks):
            share = search_trial(**work, baseline=baseline, shard=shard, shards=shards)
            trials[f"trials_{shard}"] = place.training(share, f"trials, {shard + 1} of {shards}").output
        # A cached result would lie under an earlier run's root, where nobody looks for it.
        gathering = place.preparing(search_frontier(**search, baseline=baseline, **trials))
        gathering.set_caching_options(False).set_display_name("frontier")

    return privreg_search
