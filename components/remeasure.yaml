# PIPELINE DEFINITION
# Name: remeasure
# Description: Scores the retrained pair and measures its utility, and where its bytes differ, the evidence's pair too.
# Inputs:
#    approval: system.Artifact
#    baseline: system.Model
#    baseline_references_0: system.Artifact
#    baseline_references_1: system.Artifact
#    baseline_references_2: system.Artifact
#    baseline_references_3: system.Artifact
#    baseline_references_4: system.Artifact
#    baseline_references_5: system.Artifact
#    baseline_references_6: system.Artifact
#    baseline_references_7: system.Artifact
#    candidate: system.Model
#    candidate_references_0: system.Artifact
#    candidate_references_1: system.Artifact
#    candidate_references_2: system.Artifact
#    candidate_references_3: system.Artifact
#    candidate_references_4: system.Artifact
#    candidate_references_5: system.Artifact
#    candidate_references_6: system.Artifact
#    candidate_references_7: system.Artifact
#    dataset: system.Dataset
#    device: str [Default: 'auto']
#    evidence: system.Artifact
#    policy_sha256: str
# Outputs:
#    remeasured: system.Artifact
components:
  comp-remeasure:
    executorLabel: exec-remeasure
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
        baseline_references_0:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        baseline_references_1:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        baseline_references_2:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        baseline_references_3:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        baseline_references_4:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        baseline_references_5:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        baseline_references_6:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        baseline_references_7:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        candidate_references_0:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate_references_1:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate_references_2:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate_references_3:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate_references_4:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate_references_5:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate_references_6:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate_references_7:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        evidence:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        remeasured:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-remeasure:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - remeasure
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef remeasure(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    dataset: Input[Dataset],\n    evidence: Input[Artifact],\n \
          \   baseline: Input[Model],\n    candidate: Input[Model],\n    remeasured:\
          \ Output[Artifact],\n    device: str = \"auto\",\n    baseline_references_0:\
          \ Input[Artifact] = None,\n    baseline_references_1: Input[Artifact] =\
          \ None,\n    baseline_references_2: Input[Artifact] = None,\n    baseline_references_3:\
          \ Input[Artifact] = None,\n    baseline_references_4: Input[Artifact] =\
          \ None,\n    baseline_references_5: Input[Artifact] = None,\n    baseline_references_6:\
          \ Input[Artifact] = None,\n    baseline_references_7: Input[Artifact] =\
          \ None,\n    candidate_references_0: Input[Artifact] = None,\n    candidate_references_1:\
          \ Input[Artifact] = None,\n    candidate_references_2: Input[Artifact] =\
          \ None,\n    candidate_references_3: Input[Artifact] = None,\n    candidate_references_4:\
          \ Input[Artifact] = None,\n    candidate_references_5: Input[Artifact] =\
          \ None,\n    candidate_references_6: Input[Artifact] = None,\n    candidate_references_7:\
          \ Input[Artifact] = None,\n) -> None:\n    \"\"\"Scores the retrained pair\
          \ and measures its utility, and where its bytes differ, the evidence's pair\
          \ too.\"\"\"\n    given = dict(locals())\n    from privreg.contracts.document\
          \ import SIDES\n    from privreg.steps.approval import open_approval\n \
          \   from privreg.steps.retrain import remeasure as step\n    from privreg.steps.task\
          \ import task\n\n    shares = {side: [given[f\"{side}_references_{shard}\"\
          ] for shard in range(8)] for side in SIDES}\n    with task(policy_sha256)\
          \ as files:\n        step(\n            open_approval(approval.path, policy_sha256),\n\
          \            files.read(dataset, \"dataset\"),\n            files.read(evidence,\
          \ \"evidence\"),\n            {side: files.read(given[side], \"model\")\
          \ for side in SIDES},\n            {side: [files.read(share, \"references\"\
          ) for share in shares[side] if share] for side in SIDES},\n            device,\n\
          \            files.write(remeasured, \"remeasured\"),\n        )\n\n"
        image: registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000
pipelineInfo:
  name: remeasure
root:
  dag:
    outputs:
      artifacts:
        remeasured:
          artifactSelectors:
          - outputArtifactKey: remeasured
            producerSubtask: remeasure
    tasks:
      remeasure:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-remeasure
        inputs:
          artifacts:
            approval:
              componentInputArtifact: approval
            baseline:
              componentInputArtifact: baseline
            baseline_references_0:
              componentInputArtifact: baseline_references_0
            baseline_references_1:
              componentInputArtifact: baseline_references_1
            baseline_references_2:
              componentInputArtifact: baseline_references_2
            baseline_references_3:
              componentInputArtifact: baseline_references_3
            baseline_references_4:
              componentInputArtifact: baseline_references_4
            baseline_references_5:
              componentInputArtifact: baseline_references_5
            baseline_references_6:
              componentInputArtifact: baseline_references_6
            baseline_references_7:
              componentInputArtifact: baseline_references_7
            candidate:
              componentInputArtifact: candidate
            candidate_references_0:
              componentInputArtifact: candidate_references_0
            candidate_references_1:
              componentInputArtifact: candidate_references_1
            candidate_references_2:
              componentInputArtifact: candidate_references_2
            candidate_references_3:
              componentInputArtifact: candidate_references_3
            candidate_references_4:
              componentInputArtifact: candidate_references_4
            candidate_references_5:
              componentInputArtifact: candidate_references_5
            candidate_references_6:
              componentInputArtifact: candidate_references_6
            candidate_references_7:
              componentInputArtifact: candidate_references_7
            dataset:
              componentInputArtifact: dataset
            evidence:
              componentInputArtifact: evidence
          parameters:
            device:
              componentInputParameter: device
            policy_sha256:
              componentInputParameter: policy_sha256
        taskInfo:
          name: remeasure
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
      baseline_references_0:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      baseline_references_1:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      baseline_references_2:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      baseline_references_3:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      baseline_references_4:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      baseline_references_5:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      baseline_references_6:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      baseline_references_7:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      candidate:
        artifactType:
          schemaTitle: system.Model
          schemaVersion: 0.0.1
      candidate_references_0:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      candidate_references_1:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      candidate_references_2:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      candidate_references_3:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      candidate_references_4:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      candidate_references_5:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      candidate_references_6:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      candidate_references_7:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      dataset:
        artifactType:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
      evidence:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
    parameters:
      device:
        defaultValue: auto
        isOptional: true
        parameterType: STRING
      policy_sha256:
        parameterType: STRING
  outputDefinitions:
    artifacts:
      remeasured:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
