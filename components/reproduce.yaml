# PIPELINE DEFINITION
# Name: reproduce
# Description: Passes on the `original` verdict with a reproduction beside it. A failed one is a result, like a `fail`.
# Inputs:
#    evidence: system.Artifact
#    original: system.Artifact
#    policy_sha256: str
#    remeasured: system.Artifact
# Outputs:
#    verdict: system.Artifact
components:
  comp-reproduce:
    executorLabel: exec-reproduce
    inputDefinitions:
      artifacts:
        evidence:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        original:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        remeasured:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        verdict:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-reproduce:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - reproduce
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef reproduce(\n    policy_sha256: str,\n    original: Input[Artifact],\n\
          \    evidence: Input[Artifact],\n    remeasured: Input[Artifact],\n    verdict:\
          \ Output[Artifact],\n) -> None:\n    \"\"\"Passes on the `original` verdict\
          \ with a reproduction beside it. A failed one is a result, like a `fail`.\"\
          \"\"\n    from privreg import storage\n    from privreg.progress import\
          \ stage\n    from privreg.signing.trust import load_trust\n    from privreg.steps\
          \ import host\n    from privreg.steps.reproduce import compare, open_run,\
          \ sign_reproduction\n    from privreg.steps.reproductions import replayer,\
          \ write_reproduction\n    from privreg.steps.task import task\n\n    with\
          \ task(policy_sha256) as files:\n        stage(\"Comparing the replay with\
          \ the verdict\")\n        trust, judged, out = (\n            load_trust(host.trust_file()),\n\
          \            files.read(original, \"verdict\"),\n            files.write(verdict,\
          \ \"verdict\"),\n        )\n        signer, run = (\n            replayer(trust,\
          \ host.key_reference(\"replayer\")),\n            open_run(judged, files.read(evidence,\
          \ \"evidence\"), trust),\n        )\n        found = compare(run, trust,\
          \ files.read(remeasured, \"remeasured\"))\n        storage.copy_into(out,\
          \ judged.iterdir())\n        write_reproduction(sign_reproduction(found,\
          \ signer), out)\n        verdict.metadata.update(status=run.verdict.status,\
          \ replay=found.finding)\n\n"
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
pipelineInfo:
  name: reproduce
root:
  dag:
    outputs:
      artifacts:
        verdict:
          artifactSelectors:
          - outputArtifactKey: verdict
            producerSubtask: reproduce
    tasks:
      reproduce:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-reproduce
        inputs:
          artifacts:
            evidence:
              componentInputArtifact: evidence
            original:
              componentInputArtifact: original
            remeasured:
              componentInputArtifact: remeasured
          parameters:
            policy_sha256:
              componentInputParameter: policy_sha256
        taskInfo:
          name: reproduce
  inputDefinitions:
    artifacts:
      evidence:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      original:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      remeasured:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
    parameters:
      policy_sha256:
        parameterType: STRING
  outputDefinitions:
    artifacts:
      verdict:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
