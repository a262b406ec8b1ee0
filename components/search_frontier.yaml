# PIPELINE DEFINITION
# Name: search-frontier
# Description: Ranks the trials, and writes search.json and the frontier page. They are an estimate, and no verdict.
# Inputs:
#    baseline: system.Artifact
#    inputs: system.Dataset
#    search_sha256: str
#    trials_0: system.Artifact
#    trials_1: system.Artifact
#    trials_2: system.Artifact
#    trials_3: system.Artifact
#    trials_4: system.Artifact
#    trials_5: system.Artifact
#    trials_6: system.Artifact
#    trials_7: system.Artifact
# Outputs:
#    page: system.HTML
#    result: system.Artifact
components:
  comp-search-frontier:
    executorLabel: exec-search-frontier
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
        trials_0:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        trials_1:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        trials_2:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        trials_3:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        trials_4:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        trials_5:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        trials_6:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        trials_7:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
      parameters:
        search_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        page:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
        result:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-search-frontier:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - search_frontier
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef search_frontier(\n    inputs: Input[Dataset],\n    search_sha256:\
          \ str,\n    baseline: Input[Artifact],\n    result: Output[Artifact],\n\
          \    page: Output[HTML],\n    trials_0: Input[Artifact] = None,\n    trials_1:\
          \ Input[Artifact] = None,\n    trials_2: Input[Artifact] = None,\n    trials_3:\
          \ Input[Artifact] = None,\n    trials_4: Input[Artifact] = None,\n    trials_5:\
          \ Input[Artifact] = None,\n    trials_6: Input[Artifact] = None,\n    trials_7:\
          \ Input[Artifact] = None,\n) -> None:\n    \"\"\"Ranks the trials, and writes\
          \ search.json and the frontier page. They are an estimate, and no verdict.\"\
          \"\"\n    from pathlib import Path\n\n    from privreg.steps.search import\
          \ PAGE, Search, gather, write_result\n    from privreg.steps.task import\
          \ task\n\n    with task(search_sha256) as files:\n        parts = [baseline,\
          \ trials_0, trials_1, trials_2, trials_3, trials_4, trials_5, trials_6,\
          \ trials_7]\n        folders, out = [files.read(part, \"scores\") for part\
          \ in parts if part], files.write(result, \"scores\")\n        write_result(gather(Search(Path(inputs.path),\
          \ search_sha256), folders), out)\n        Path(page.path).write_bytes((out\
          \ / PAGE).read_bytes())\n\n"
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
pipelineInfo:
  name: search-frontier
root:
  dag:
    outputs:
      artifacts:
        page:
          artifactSelectors:
          - outputArtifactKey: page
            producerSubtask: search-frontier
        result:
          artifactSelectors:
          - outputArtifactKey: result
            producerSubtask: search-frontier
    tasks:
      search-frontier:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-search-frontier
        inputs:
          artifacts:
            baseline:
              componentInputArtifact: baseline
            inputs:
              componentInputArtifact: inputs
            trials_0:
              componentInputArtifact: trials_0
            trials_1:
              componentInputArtifact: trials_1
            trials_2:
              componentInputArtifact: trials_2
            trials_3:
              componentInputArtifact: trials_3
            trials_4:
              componentInputArtifact: trials_4
            trials_5:
              componentInputArtifact: trials_5
            trials_6:
              componentInputArtifact: trials_6
            trials_7:
              componentInputArtifact: trials_7
          parameters:
            search_sha256:
              componentInputParameter: search_sha256
        taskInfo:
          name: search-frontier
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
      trials_0:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      trials_1:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      trials_2:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      trials_3:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      trials_4:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      trials_5:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      trials_6:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
      trials_7:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        isOptional: true
    parameters:
      search_sha256:
        parameterType: STRING
  outputDefinitions:
    artifacts:
      page:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
      result:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
