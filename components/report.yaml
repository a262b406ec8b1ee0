# PIPELINE DEFINITION
# Name: report
# Description: Shows each gate's figure, bound and limit, and what the verdict means. Aggregates only.
# Inputs:
#    policy_sha256: str
#    verdict: system.Artifact
# Outputs:
#    metrics: system.Metrics
#    page: system.HTML
#    summary: system.Markdown
components:
  comp-report:
    executorLabel: exec-report
    inputDefinitions:
      artifacts:
        verdict:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        page:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
        summary:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-report:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - report
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef report(\n    policy_sha256: str,\n    verdict: Input[Artifact],\n\
          \    metrics: Output[Metrics],\n    summary: Output[Markdown],\n    page:\
          \ Output[HTML],\n) -> None:\n    \"\"\"Shows each gate's figure, bound and\
          \ limit, and what the verdict means. Aggregates only.\"\"\"\n    from pathlib\
          \ import Path\n\n    from privreg.report import markdown, verdict_page\n\
          \    from privreg.signing.trust import load_trust\n    from privreg.steps\
          \ import host\n    from privreg.steps.task import task\n    from privreg.steps.verify\
          \ import open_verdict\n\n    with task(policy_sha256) as files:\n      \
          \  document, _ = open_verdict(files.read(verdict, \"verdict\"), load_trust(host.trust_file()))\n\
          \        metrics.metadata.update(markdown.metrics(document))\n        Path(summary.path).write_text(markdown.summary(document),\
          \ encoding=\"utf-8\")\n        Path(page.path).write_bytes(verdict_page.page(document))\n\
          \n"
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
pipelineInfo:
  name: report
root:
  dag:
    outputs:
      artifacts:
        metrics:
          artifactSelectors:
          - outputArtifactKey: metrics
            producerSubtask: report
        page:
          artifactSelectors:
          - outputArtifactKey: page
            producerSubtask: report
        summary:
          artifactSelectors:
          - outputArtifactKey: summary
            producerSubtask: report
    tasks:
      report:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-report
        inputs:
          artifacts:
            verdict:
              componentInputArtifact: verdict
          parameters:
            policy_sha256:
              componentInputParameter: policy_sha256
        taskInfo:
          name: report
  inputDefinitions:
    artifacts:
      verdict:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
    parameters:
      policy_sha256:
        parameterType: STRING
  outputDefinitions:
    artifacts:
      metrics:
        artifactType:
          schemaTitle: system.Metrics
          schemaVersion: 0.0.1
      page:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
      summary:
        artifactType:
          schemaTitle: system.Markdown
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
