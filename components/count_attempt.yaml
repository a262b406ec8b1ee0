# PIPELINE DEFINITION
# Name: count-attempt
# Description: Counts the candidate and returns its number, or stops over the policy's cap. With no candidate it only looks.
# Inputs:
#    approval: system.Artifact
#    candidate: system.Model
#    policy_sha256: str
#    registry: str
# Outputs:
#    Output: int
components:
  comp-count-attempt:
    executorLabel: exec-count-attempt
    inputDefinitions:
      artifacts:
        approval:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        candidate:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
          isOptional: true
      parameters:
        policy_sha256:
          parameterType: STRING
        registry:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: NUMBER_INTEGER
deploymentSpec:
  executors:
    exec-count-attempt:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - count_attempt
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef count_attempt(approval: Input[Artifact], policy_sha256: str,\
          \ registry: str, candidate: Input[Model] = None) -> int:\n    \"\"\"Counts\
          \ the candidate and returns its number, or stops over the policy's cap.\
          \ With no candidate it only looks.\"\"\"\n    from privreg.progress import\
          \ stage\n    from privreg.steps.approval import open_approval\n    from\
          \ privreg.steps.attempts import count_attempt as step\n    from privreg.steps.model_files\
          \ import model_sha256\n    from privreg.steps.task import task\n\n    with\
          \ task(policy_sha256) as files:\n        stage(\"Counting attempts\")\n\
          \        digest = model_sha256(files.read(candidate, \"model\"), \"candidate\"\
          ) if candidate else None\n        return step(open_approval(approval.path,\
          \ policy_sha256).policy, registry, digest)\n\n"
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
pipelineInfo:
  name: count-attempt
root:
  dag:
    outputs:
      parameters:
        Output:
          valueFromParameter:
            outputParameterKey: Output
            producerSubtask: count-attempt
    tasks:
      count-attempt:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-count-attempt
        inputs:
          artifacts:
            approval:
              componentInputArtifact: approval
            candidate:
              componentInputArtifact: candidate
          parameters:
            policy_sha256:
              componentInputParameter: policy_sha256
            registry:
              componentInputParameter: registry
        taskInfo:
          name: count-attempt
  inputDefinitions:
    artifacts:
      approval:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
      candidate:
        artifactType:
          schemaTitle: system.Model
          schemaVersion: 0.0.1
        isOptional: true
    parameters:
      policy_sha256:
        parameterType: STRING
      registry:
        parameterType: STRING
  outputDefinitions:
    parameters:
      Output:
        parameterType: NUMBER_INTEGER
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
