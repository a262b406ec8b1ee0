# PIPELINE DEFINITION
# Name: privreg-search
# Description: Tries profiles on rows that the gate does not judge on, and shows the privacy-utility frontier.
# Inputs:
#    cache_uri: str [Default: '']
#    search_sha256: str
#    search_uri: str
components:
  comp-importer:
    executorLabel: exec-importer
    inputDefinitions:
      parameters:
        uri:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        artifact:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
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
  comp-search-trial-2:
    executorLabel: exec-search-trial-2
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
    exec-importer:
      importer:
        artifactUri:
          runtimeParameter: uri
        typeSchema:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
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
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '4'
        image: registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: nvidia.com/gpu
            type: nvidia.com/gpu
          cpuLimit: 4.0
          cpuRequest: 4.0
          memoryLimit: 17.179869184
          memoryRequest: 17.179869184
          resourceCpuLimit: '4'
          resourceCpuRequest: '4'
          resourceMemoryLimit: 16Gi
          resourceMemoryRequest: 16Gi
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
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          cpuRequest: 1.0
          memoryLimit: 4.294967296
          memoryRequest: 4.294967296
          resourceCpuLimit: '1'
          resourceCpuRequest: '1'
          resourceMemoryLimit: 4Gi
          resourceMemoryRequest: 4Gi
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
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '4'
        image: registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: nvidia.com/gpu
            type: nvidia.com/gpu
          cpuLimit: 4.0
          cpuRequest: 4.0
          memoryLimit: 17.179869184
          memoryRequest: 17.179869184
          resourceCpuLimit: '4'
          resourceCpuRequest: '4'
          resourceMemoryLimit: 16Gi
          resourceMemoryRequest: 16Gi
    exec-search-trial-2:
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
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '4'
        image: registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: nvidia.com/gpu
            type: nvidia.com/gpu
          cpuLimit: 4.0
          cpuRequest: 4.0
          memoryLimit: 17.179869184
          memoryRequest: 17.179869184
          resourceCpuLimit: '4'
          resourceCpuRequest: '4'
          resourceMemoryLimit: 16Gi
          resourceMemoryRequest: 16Gi
pipelineInfo:
  description: Tries profiles on rows that the gate does not judge on, and shows the
    privacy-utility frontier.
  name: privreg-search
root:
  dag:
    tasks:
      importer:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-importer
        inputs:
          parameters:
            uri:
              componentInputParameter: search_uri
        taskInfo:
          name: importer
      search-baseline:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-search-baseline
        dependentTasks:
        - importer
        inputs:
          artifacts:
            inputs:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
          parameters:
            cache:
              componentInputParameter: cache_uri
            device:
              runtimeValue:
                constant: cuda
            search_sha256:
              componentInputParameter: search_sha256
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 324000s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: baseline
      search-frontier:
        cachingOptions: {}
        componentRef:
          name: comp-search-frontier
        dependentTasks:
        - importer
        - search-baseline
        - search-trial
        - search-trial-2
        inputs:
          artifacts:
            baseline:
              taskOutputArtifact:
                outputArtifactKey: baseline
                producerTask: search-baseline
            inputs:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
            trials_0:
              taskOutputArtifact:
                outputArtifactKey: trials
                producerTask: search-trial
            trials_1:
              taskOutputArtifact:
                outputArtifactKey: trials
                producerTask: search-trial-2
          parameters:
            search_sha256:
              componentInputParameter: search_sha256
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 264600s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: frontier
      search-trial:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-search-trial
        dependentTasks:
        - importer
        - search-baseline
        inputs:
          artifacts:
            baseline:
              taskOutputArtifact:
                outputArtifactKey: baseline
                producerTask: search-baseline
            inputs:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
          parameters:
            cache:
              componentInputParameter: cache_uri
            device:
              runtimeValue:
                constant: cuda
            search_sha256:
              componentInputParameter: search_sha256
            shard:
              runtimeValue:
                constant: 0.0
            shards:
              runtimeValue:
                constant: 2.0
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 324000s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: trials, 1 of 2
      search-trial-2:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-search-trial-2
        dependentTasks:
        - importer
        - search-baseline
        inputs:
          artifacts:
            baseline:
              taskOutputArtifact:
                outputArtifactKey: baseline
                producerTask: search-baseline
            inputs:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
          parameters:
            cache:
              componentInputParameter: cache_uri
            device:
              runtimeValue:
                constant: cuda
            search_sha256:
              componentInputParameter: search_sha256
            shard:
              runtimeValue:
                constant: 1.0
            shards:
              runtimeValue:
                constant: 2.0
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 324000s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: trials, 2 of 2
  inputDefinitions:
    parameters:
      cache_uri:
        defaultValue: ''
        description: A folder for checkpoints and finished training.
        isOptional: true
        parameterType: STRING
      search_sha256:
        description: The digest of its request.json, which binds the rest.
        parameterType: STRING
      search_uri:
        description: The folder that `privreg search --target` uploads.
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
---
platforms:
  kubernetes:
    deploymentSpec:
      executors:
        exec-search-baseline:
          activeDeadlineSeconds: '21600'
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            sizeLimit: 2Gi
            volumeName: shared-memory
          nodeSelector:
            labels:
              nvidia.com/gpu.present: 'true'
          podMetadata:
            labels:
              privreg/task: training
          tolerations:
          - effect: NoSchedule
            key: nvidia.com/gpu
            operator: Exists
        exec-search-frontier:
          activeDeadlineSeconds: '1800'
          podMetadata:
            labels:
              privreg/task: preparing
        exec-search-trial:
          activeDeadlineSeconds: '21600'
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            sizeLimit: 2Gi
            volumeName: shared-memory
          nodeSelector:
            labels:
              nvidia.com/gpu.present: 'true'
          podMetadata:
            labels:
              privreg/task: training
          tolerations:
          - effect: NoSchedule
            key: nvidia.com/gpu
            operator: Exists
        exec-search-trial-2:
          activeDeadlineSeconds: '21600'
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            sizeLimit: 2Gi
            volumeName: shared-memory
          nodeSelector:
            labels:
              nvidia.com/gpu.present: 'true'
          podMetadata:
            labels:
              privreg/task: training
          tolerations:
          - effect: NoSchedule
            key: nvidia.com/gpu
            operator: Exists
