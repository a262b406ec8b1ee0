# PIPELINE DEFINITION
# Name: search-trial
# Description: Runs trial number `shard`, and every `shards`th after it, and forecasts each gate. Aggregates only.
# Inputs:
#    baseline: system.Artifact
#    cache: str [Default: '']
#    device: str [Default: 'auto']
#    inputs: system.Dataset
#    search_sha256: str
#    shard: int [Default: 0.0]
#    shards: int [Default: 1.0]
# Outputs:
#    trials: system.Artifact
components:
  comp-search-trial:
    executorLabel: exec-search-trial
    inputDefinitions:
      artifacts:
        baseline:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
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
        shard:
          defaultValue: 0.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        shards:
          defaultValue: 1.0
          isOptional: true
          parameterType: NUMBER_INTEGER
    outputDefinitions:
      artifacts:
        trials:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-search-trial:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - search_trial
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef search_trial(\n    inputs: Input[Dataset],\n    search_sha256:\
          \ str,\n    baseline: Input[Artifact],\n    trials: Output[Artifact],\n\
          \    device: str = \"auto\",\n    shard: int = 0,\n    shards: int = 1,\n\
          \    cache: str = \"\",\n) -> None:\n    \"\"\"Runs trial number `shard`,\
          \ and every `shards`th after it, and forecasts each gate. Aggregates only.\"\
          \"\"\n    from pathlib import Path\n\n    from privreg.steps.search import\
          \ Search\n    from privreg.steps.search_trials import run_trials\n    from\
          \ privreg.steps.task import task\n\n    with task(search_sha256) as files:\n\
          \        search, out = Search(Path(inputs.path), search_sha256), files.write(trials,\
          \ \"scores\")\n        run_trials(search, files.read(baseline, \"scores\"\
          ), device, out, int(shard), int(shards), cache)\n\n"
        image: registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000
pipelineInfo:
  name: search-trial
root:
  dag:
    outputs:
      artifacts:
        trials:
          artifactSelectors:
          - outputArtifactKey: trials
            producerSubtask: search-trial
    tasks:
      search-trial:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-search-trial
        inputs:
          artifacts:
            baseline:
              componentInputArtifact: baseline
            inputs:
              componentInputArtifact: inputs
          parameters:
            cache:
              componentInputParameter: cache
            device:
              componentInputParameter: device
            search_sha256:
              componentInputParameter: search_sha256
            shard:
              componentInputParameter: shard
            shards:
              componentInputParameter: shards
        taskInfo:
          name: search-trial
  inputDefinitions:
    artifacts:
      baseline:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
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
      shard:
        defaultValue: 0.0
        isOptional: true
        parameterType: NUMBER_INTEGER
      shards:
        defaultValue: 1.0
        isOptional: true
        parameterType: NUMBER_INTEGER
  outputDefinitions:
    artifacts:
      trials:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
