# PIPELINE DEFINITION
# Name: evaluate
# Description: Gathers the evidence and signs a verdict. A `fail` is a result, so the task still succeeds.
#              Returns whether it is a pass that the policy or the trust file wants replayed.
# Inputs:
#    approval: system.Artifact
#    attempt: int [Default: 0.0]
#    baseline: system.Model
#    baseline_scores: system.Artifact
#    candidate: system.Model
#    candidate_scores: system.Artifact
#    policy_sha256: str
#    utility: system.Artifact
# Outputs:
#    Output: bool
#    evidence: system.Artifact
#    verdict: system.Artifact
components:
  comp-evaluate:
    executorLabel: exec-evaluate
    inputDefinitions:
      artifacts:
        approval:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        baseline:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        baseline_scores:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        candidate:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        candidate_scores:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        utility:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        attempt:
          defaultValue: 0.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        evidence:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        verdict:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        Output:
          parameterType: BOOLEAN
deploymentSpec:
  executors:
    exec-evaluate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - evaluate
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef evaluate(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    baseline: Input[Model],\n    candidate: Input[Model],\n    baseline_scores:\
          \ Input[Artifact],\n    candidate_scores: Input[Artifact],\n    utility:\
          \ Input[Artifact],\n    evidence: Output[Artifact],\n    verdict: Output[Artifact],\n\
          \    attempt: int = 0,\n) -> bool:\n    \"\"\"Gathers the evidence and signs\
          \ a verdict. A `fail` is a result, so the task still succeeds.\n\n    Returns\
          \ whether it is a pass that the policy or the trust file wants replayed.\n\
          \    \"\"\"\n    from privreg.progress import stage\n    from privreg.signing.trust\
          \ import load_trust\n    from privreg.steps import host\n    from privreg.steps.evaluate\
          \ import assemble_evidence\n    from privreg.steps.evaluate import evaluate\
          \ as step\n    from privreg.steps.reproductions import awaits_replay\n \
          \   from privreg.steps.task import task\n\n    with task(policy_sha256)\
          \ as files:\n        stage(\"Judging the evidence\")\n        folder = files.write(evidence,\
          \ \"evidence\")\n        signed = [files.read(part, \"signed\") for part\
          \ in (baseline_scores, candidate_scores, utility)]\n        assemble_evidence(approval.path,\
          \ signed, [files.read(part, \"model\") for part in (baseline, candidate)],\
          \ folder)\n        result = step(\n            folder,\n            trust=host.trust_file(),\n\
          \            key=host.key_reference(\"gate\"),\n            out=files.write(verdict,\
          \ \"verdict\"),\n            attempt=int(attempt) or None,\n        )\n\
          \        verdict.metadata[\"status\"] = result.status\n        return awaits_replay(result,\
          \ load_trust(host.trust_file()))\n\n"
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
pipelineInfo:
  name: evaluate
root:
  dag:
    outputs:
      artifacts:
        evidence:
          artifactSelectors:
          - outputArtifactKey: evidence
            producerSubtask: evaluate
        verdict:
          artifactSelectors:
          - outputArtifactKey: verdict
            producerSubtask: evaluate
      parameters:
        Output:
          valueFromParameter:
            outputParameterKey: Output
            producerSubtask: evaluate
    tasks:
      evaluate:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-evaluate
        inputs:
          artifacts:
            approval:
              componentInputArtifact: approval
            baseline:
              componentInputArtifact: baseline
            baseline_scores:
              componentInputArtifact: baseline_scores
            candidate:
              componentInputArtifact: candidate
            candidate_scores:
              componentInputArtifact: candidate_scores
            utility:
              componentInputArtifact: utility
          parameters:
            attempt:
              componentInputParameter: attempt
            policy_sha256:
              componentInputParameter: policy_sha256
        taskInfo:
          name: evaluate
  inputDefinitions:
    artifacts:
      approval:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      baseline:
        artifactType:
          schemaTitle: system.Model
          schemaVersion: 0.0.1
      baseline_scores:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      candidate:
        artifactType:
          schemaTitle: system.Model
          schemaVersion: 0.0.1
      candidate_scores:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      utility:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
    parameters:
      attempt:
        defaultValue: 0.0
        isOptional: true
        parameterType: NUMBER_INTEGER
      policy_sha256:
        parameterType: STRING
  outputDefinitions:
    artifacts:
      evidence:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      verdict:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
    parameters:
      Output:
        parameterType: BOOLEAN
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
