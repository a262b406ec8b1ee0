# PIPELINE DEFINITION
# Name: search-baseline
# Description: Trains and attacks the baseline, once for all trials. `baseline` scores each record: keep it with the data.
# Inputs:
#    cache: str [Default: '']
#    device: str [Default: 'auto']
#    inputs: system.Dataset
#    search_sha256: str
# Outputs:
#    baseline: system.Artifact
components:
  comp-search-baseline:
    executorLabel: exec-search-baseline
    inputDefinitions:
      artifacts:
        inputs:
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
        search_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        baseline:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-search-baseline:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - search_baseline
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef search_baseline(\n    inputs: Input[Dataset], search_sha256:\
          \ str, baseline: Output[Artifact], device: str = \"auto\", cache: str =\
          \ \"\"\n) -> None:\n    \"\"\"Trains and attacks the baseline, once for\
          \ all trials. `baseline` scores each record: keep it with the data.\"\"\"\
          \n    from pathlib import Path\n\n    from privreg.steps.search import Search\n\
          \    from privreg.steps.search_trials import run_baseline\n    from privreg.steps.task\
          \ import task\n\n    with task(search_sha256) as files:\n        run_baseline(Search(Path(inputs.path),\
          \ search_sha256), device, files.write(baseline, \"scores\"), cache)\n\n"
        image: registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000
pipelineInfo:
  name: search-baseline
root:
  dag:
    outputs:
      artifacts:
        baseline:
          artifactSelectors:
          - outputArtifactKey: baseline
            producerSubtask: search-baseline
    tasks:
      search-baseline:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-search-baseline
        inputs:
          artifacts:
            inputs:
              componentInputArtifact: inputs
          parameters:
            cache:
              componentInputParameter: cache
            device:
              componentInputParameter: device
            search_sha256:
              componentInputParameter: search_sha256
        taskInfo:
          name: search-baseline
  inputDefinitions:
    artifacts:
      inputs:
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
      search_sha256:
        parameterType: STRING
  outputDefinitions:
    artifacts:
      baseline:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
