# PIPELINE DEFINITION
# Name: train-references
# Description: Trains share `shard` of `shards` of one side's references with that side's profile, and keeps their margins.
# Inputs:
#    approval: system.Artifact
#    cache: str [Default: '']
#    dataset: system.Dataset
#    device: str [Default: 'auto']
#    policy_sha256: str
#    shard: int [Default: 0.0]
#    shards: int [Default: 1.0]
#    side: str
# Outputs:
#    references: system.Artifact
components:
  comp-train-references:
    executorLabel: exec-train-references
    inputDefinitions:
      artifacts:
        approval:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        cache:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        shard:
          defaultValue: 0.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        shards:
          defaultValue: 1.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        references:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-train-references:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train_references
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train_references(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    side: str,\n    dataset: Input[Dataset],\n    references: Output[Artifact],\n\
          \    device: str = \"auto\",\n    shard: int = 0,\n    shards: int = 1,\n\
          \    cache: str = \"\",\n) -> None:\n    \"\"\"Trains share `shard` of `shards`\
          \ of one side's references with that side's profile, and keeps their margins.\"\
          \"\"\n    from privreg.steps.approval import as_side, open_approval\n  \
          \  from privreg.steps.task import task\n    from privreg.steps.train import\
          \ references as step\n\n    with task(policy_sha256) as files:\n       \
          \ approved = open_approval(approval.path, policy_sha256)\n        data,\
          \ out = files.read(dataset, \"dataset\"), files.write(references, \"references\"\
          )\n        step(approved, as_side(side), data, device, out, int(shard),\
          \ int(shards), cache)\n\n"
        image: registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000
pipelineInfo:
  name: train-references
root:
  dag:
    outputs:
      artifacts:
        references:
          artifactSelectors:
          - outputArtifactKey: references
            producerSubtask: train-references
    tasks:
      train-references:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-train-references
        inputs:
          artifacts:
            approval:
              componentInputArtifact: approval
            dataset:
              componentInputArtifact: dataset
          parameters:
            cache:
              componentInputParameter: cache
            device:
              componentInputParameter: device
            policy_sha256:
              componentInputParameter: policy_sha256
            shard:
              componentInputParameter: shard
            shards:
              componentInputParameter: shards
            side:
              componentInputParameter: side
        taskInfo:
          name: train-references
  inputDefinitions:
    artifacts:
      approval:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      dataset:
        artifactType:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
    parameters:
      cache:
        defaultValue: ''
        isOptional: true
        parameterType: STRING
      device:
        defaultValue: auto
        isOptional: true
        parameterType: STRING
      policy_sha256:
        parameterType: STRING
      shard:
        defaultValue: 0.0
        isOptional: true
        parameterType: NUMBER_INTEGER
      shards:
        defaultValue: 1.0
        isOptional: true
        parameterType: NUMBER_INTEGER
      side:
        parameterType: STRING
  outputDefinitions:
    artifacts:
      references:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
