"""The component that compares a replay with its run, and signs the finding."""

from kfp.dsl import Artifact, Input, Output

from privreg.components.images import eval_component


@eval_component
def reproduce(
    policy_sha256: str,
    original: Input[Artifact],
    evidence: Input[Artifact],
    remeasured: Input[Artifact],
    verdict: Output[Artifact],
) -> None:
    """Passes on the `original` verdict with a reproduction beside it. A failed one is a result, like a `fail`."""
    from privreg import storage
    from privreg.progress import stage
    from privreg.signing.trust import load_trust
    from privreg.steps import host
    from privreg.steps.reproduce import compare, open_run, sign_reproduction
    from privreg.steps.reproductions import replayer, write_reproduction
    from privreg.steps.task import task

    with task(policy_sha256) as files:
        stage("Comparing the replay with the verdict")
        trust, judged, out = (
            load_trust(host.trust_file()),
            files.read(original, "verdict"),
            files.write(verdict, "verdict"),
        )
        signer, run = (
            replayer(trust, host.key_reference("replayer")),
            open_run(judged, files.read(evidence, "evidence"), trust),
        )
        found = compare(run, trust, files.read(remeasured, "remeasured"))
        storage.copy_into(out, judged.iterdir())
        write_reproduction(sign_reproduction(found, signer), out)
        verdict.metadata.update(status=run.verdict.status, replay=found.finding)
