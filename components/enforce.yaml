# PIPELINE DEFINITION
# Name: enforce
# Description: Fails unless the verdict is a trusted pass for the candidate. Give it `annotate`'s result as `approved`.
# Inputs:
#    approved: bool [Default: True]
#    candidate: system.Model
#    policy_sha256: str
#    verdict: system.Artifact
components:
  comp-enforce:
    executorLabel: exec-enforce
    inputDefinitions:
      artifacts:
        candidate:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        verdict:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        approved:
          defaultValue: true
          isOptional: true
          parameterType: BOOLEAN
        policy_sha256:
          parameterType: STRING
deploymentSpec:
  executors:
    exec-enforce:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - enforce
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef enforce(policy_sha256: str, verdict: Input[Artifact], candidate:\
          \ Input[Model], approved: bool = True) -> None:\n    \"\"\"Fails unless\
          \ the verdict is a trusted pass for the candidate. Give it `annotate`'s\
          \ result as `approved`.\"\"\"\n    from privreg.errors import NotApprovedError\n\
          \    from privreg.steps import host\n    from privreg.steps.model_files\
          \ import model_file\n    from privreg.steps.task import task\n    from privreg.steps.verify\
          \ import verify\n\n    with task(policy_sha256) as files:\n        model\
          \ = model_file(files.read(candidate, \"model\"), \"candidate\")\n      \
          \  verify(files.read(verdict, \"verdict\"), trust=host.trust_file(), model=model,\
          \ restricted_outputs=True)\n        if not approved:\n            raise\
          \ NotApprovedError(\n                \"the verdict is a pass, but the registry\
          \ does not approve the model\",\n                \"`privreg verify REGISTRY#NAME@DIGEST`\
          \ says why.\",\n            )\n\n"
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
pipelineInfo:
  name: enforce
root:
  dag:
    tasks:
      enforce:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-enforce
        inputs:
          artifacts:
            candidate:
              componentInputArtifact: candidate
            verdict:
              componentInputArtifact: verdict
          parameters:
            approved:
              componentInputParameter: approved
            policy_sha256:
              componentInputParameter: policy_sha256
        taskInfo:
          name: enforce
  inputDefinitions:
    artifacts:
      candidate:
        artifactType:
          schemaTitle: system.Model
          schemaVersion: 0.0.1
      verdict:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
    parameters:
      approved:
        defaultValue: true
        isOptional: true
        parameterType: BOOLEAN
      policy_sha256:
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
