# PIPELINE DEFINITION
# Name: annotate
# Description: Checks the verdict's signature and its candidate's digest, and annotates that model, whatever the status.
#              The model's name is the one in `approval`, or else `name`. Returns whether the registry now approves it.
# Inputs:
#    approval: system.Artifact
#    candidate: system.Model
#    name: str [Default: '']
#    policy_sha256: str
#    registry: str
#    verdict: system.Artifact
# Outputs:
#    Output: bool
components:
  comp-annotate:
    executorLabel: exec-annotate
    inputDefinitions:
      artifacts:
        approval:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        verdict:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        name:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        registry:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: BOOLEAN
deploymentSpec:
  executors:
    exec-annotate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - annotate
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef annotate(\n    policy_sha256: str,\n    verdict: Input[Artifact],\n\
          \    candidate: Input[Model],\n    registry: str,\n    name: str = \"\"\
          ,\n    approval: Input[Artifact] = None,\n) -> bool:\n    \"\"\"Checks the\
          \ verdict's signature and its candidate's digest, and annotates that model,\
          \ whatever the status.\n\n    The model's name is the one in `approval`,\
          \ or else `name`. Returns whether the registry now approves it.\n    \"\"\
          \"\n    from privreg.progress import stage\n    from privreg.registry.model_bytes\
          \ import in_bucket\n    from privreg.steps import host\n    from privreg.steps.annotate\
          \ import annotate as step\n    from privreg.steps.approval import open_approval\n\
          \    from privreg.steps.model_files import model_file\n    from privreg.steps.task\
          \ import task\n\n    with task(policy_sha256) as files:\n        stage(\"\
          Annotating the model\")\n        return step(\n            files.read(verdict,\
          \ \"verdict\"),\n            trust=host.trust_file(),\n            model=model_file(files.read(candidate,\
          \ \"model\"), \"candidate\"),\n            registry=registry,\n        \
          \    name=open_approval(approval.path, policy_sha256).policy.model_name\
          \ if approval else name or None,\n            # A local run's artifacts\
          \ are deleted when it ends.\n            uri=candidate.uri if in_bucket(candidate.uri)\
          \ else None,\n        ).stands\n\n"
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
pipelineInfo:
  name: annotate
root:
  dag:
    outputs:
      parameters:
        Output:
          valueFromParameter:
            outputParameterKey: Output
            producerSubtask: annotate
    tasks:
      annotate:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-annotate
        inputs:
          artifacts:
            approval:
              componentInputArtifact: approval
            candidate:
              componentInputArtifact: candidate
            verdict:
              componentInputArtifact: verdict
          parameters:
            name:
              componentInputParameter: name
            policy_sha256:
              componentInputParameter: policy_sha256
            registry:
              componentInputParameter: registry
        taskInfo:
          name: annotate
  inputDefinitions:
    artifacts:
      approval:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      candidate:
        artifactType:
          schemaTitle: system.Model
          schemaVersion: 0.0.1
      verdict:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
    parameters:
      name:
        defaultValue: ''
        isOptional: true
        parameterType: STRING
      policy_sha256:
        parameterType: STRING
      registry:
        parameterType: STRING
  outputDefinitions:
    parameters:
      Output:
        parameterType: BOOLEAN
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
