# PIPELINE DEFINITION
# Name: audit-dp
# Description: Fails on any finding in the candidate's DP-SGD, or in `function`: a team's own audit, in the approved code.
# Inputs:
#    approval: system.Artifact
#    dataset: system.Dataset
#    device: str [Default: 'auto']
#    function: str [Default: '']
#    policy_sha256: str
# Outputs:
#    audit: system.Artifact
components:
  comp-audit-dp:
    executorLabel: exec-audit-dp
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
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        function:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        audit:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-audit-dp:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - audit_dp
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef audit_dp(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    dataset: Input[Dataset],\n    audit: Output[Artifact],\n   \
          \ function: str = \"\",\n    device: str = \"auto\",\n) -> None:\n    \"\
          \"\"Fails on any finding in the candidate's DP-SGD, or in `function`: a\
          \ team's own audit, in the approved code.\"\"\"\n    from privreg.steps.approval\
          \ import open_approval\n    from privreg.steps.audit_dp import audit_dp\
          \ as step\n    from privreg.steps.task import task\n\n    with task(policy_sha256)\
          \ as files:\n        approved = open_approval(approval.path, policy_sha256)\n\
          \        step(approved, files.read(dataset, \"dataset\"), function, device,\
          \ files.write(audit, \"dp_audit\"))\n\n"
        image: registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000
pipelineInfo:
  name: audit-dp
root:
  dag:
    outputs:
      artifacts:
        audit:
          artifactSelectors:
          - outputArtifactKey: audit
            producerSubtask: audit-dp
    tasks:
      audit-dp:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-audit-dp
        inputs:
          artifacts:
            approval:
              componentInputArtifact: approval
            dataset:
              componentInputArtifact: dataset
          parameters:
            device:
              componentInputParameter: device
            function:
              componentInputParameter: function
            policy_sha256:
              componentInputParameter: policy_sha256
        taskInfo:
          name: audit-dp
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
      device:
        defaultValue: auto
        isOptional: true
        parameterType: STRING
      function:
        defaultValue: ''
        isOptional: true
        parameterType: STRING
      policy_sha256:
        parameterType: STRING
  outputDefinitions:
    artifacts:
      audit:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
