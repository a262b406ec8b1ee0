# PIPELINE DEFINITION
# Name: train
# Description: Trains one side with its signed profile, and stores the model with its replay record.
# Inputs:
#    approval: system.Artifact
#    cache: str [Default: '']
#    dataset: system.Dataset
#    device: str [Default: 'auto']
#    policy_sha256: str
#    side: str
# Outputs:
#    model: system.Model
components:
  comp-train:
    executorLabel: exec-train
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
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        model:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-train:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train(\n    approval: Input[Artifact],\n    policy_sha256: str,\n\
          \    side: str,\n    dataset: Input[Dataset],\n    model: Output[Model],\n\
          \    device: str = \"auto\",\n    cache: str = \"\",\n) -> None:\n    \"\
          \"\"Trains one side with its signed profile, and stores the model with its\
          \ replay record.\"\"\"\n    from privreg.steps.approval import as_side,\
          \ open_approval\n    from privreg.steps.task import task\n    from privreg.steps.train\
          \ import train as step\n\n    with task(policy_sha256) as files:\n     \
          \   approved = open_approval(approval.path, policy_sha256)\n        step(approved,\
          \ as_side(side), files.read(dataset, \"dataset\"), device, files.write(model,\
          \ \"model\"), cache)\n\n"
        image: registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000
pipelineInfo:
  name: train
root:
  dag:
    outputs:
      artifacts:
        model:
          artifactSelectors:
          - outputArtifactKey: model
            producerSubtask: train
    tasks:
      train:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-train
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
            side:
              componentInputParameter: side
        taskInfo:
          name: train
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
      side:
        parameterType: STRING
  outputDefinitions:
    artifacts:
      model:
        artifactType:
          schemaTitle: system.Model
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
