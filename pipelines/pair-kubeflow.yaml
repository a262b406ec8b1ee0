# PIPELINE DEFINITION
# Name: privreg-pair
# Description: Judges a signed evidence folder, signs a verdict and annotates the candidate.
# Inputs:
#    evidence_uri: str
#    name: str
#    policy_sha256: str
#    registry: str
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
  comp-evaluate-evidence:
    executorLabel: exec-evaluate-evidence
    inputDefinitions:
      artifacts:
        evidence:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        candidate:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        verdict:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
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
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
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
    exec-evaluate-evidence:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - evaluate_evidence
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef evaluate_evidence(\n    evidence: Input[Artifact], policy_sha256:\
          \ str, verdict: Output[Artifact], candidate: Output[Model]\n) -> None:\n\
          \    \"\"\"Judges a signed evidence folder whose policy has this digest,\
          \ and passes its candidate on.\"\"\"\n    from privreg.progress import stage\n\
          \    from privreg.steps import host\n    from privreg.steps.imported import\
          \ evaluate_imported as step\n    from privreg.steps.task import task\n\n\
          \    with task(policy_sha256) as files:\n        stage(\"Judging the evidence\"\
          )\n        outputs = files.write(verdict, \"verdict\"), files.write(candidate,\
          \ \"model\")\n        result = step(evidence.path, policy_sha256, host.trust_file(),\
          \ host.key_reference(\"gate\"), *outputs)\n        verdict.metadata[\"status\"\
          ] = result.status\n\n"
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
    exec-importer:
      importer:
        artifactUri:
          runtimeParameter: uri
        typeSchema:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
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
pipelineInfo:
  description: Judges a signed evidence folder, signs a verdict and annotates the
    candidate.
  name: privreg-pair
root:
  dag:
    tasks:
      annotate:
        cachingOptions: {}
        componentRef:
          name: comp-annotate
        dependentTasks:
        - evaluate-evidence
        inputs:
          artifacts:
            candidate:
              taskOutputArtifact:
                outputArtifactKey: candidate
                producerTask: evaluate-evidence
            verdict:
              taskOutputArtifact:
                outputArtifactKey: verdict
                producerTask: evaluate-evidence
          parameters:
            name:
              componentInputParameter: name
            policy_sha256:
              componentInputParameter: policy_sha256
            registry:
              componentInputParameter: registry
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 264600s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: annotate
      enforce:
        cachingOptions: {}
        componentRef:
          name: comp-enforce
        dependentTasks:
        - annotate
        - evaluate-evidence
        - report
        inputs:
          artifacts:
            candidate:
              taskOutputArtifact:
                outputArtifactKey: candidate
                producerTask: evaluate-evidence
            verdict:
              taskOutputArtifact:
                outputArtifactKey: verdict
                producerTask: evaluate-evidence
          parameters:
            approved:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: annotate
            policy_sha256:
              componentInputParameter: policy_sha256
        taskInfo:
          name: enforce
      evaluate-evidence:
        cachingOptions: {}
        componentRef:
          name: comp-evaluate-evidence
        dependentTasks:
        - importer
        inputs:
          artifacts:
            evidence:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
          parameters:
            policy_sha256:
              componentInputParameter: policy_sha256
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 264600s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: evaluate
      importer:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-importer
        inputs:
          parameters:
            uri:
              componentInputParameter: evidence_uri
        taskInfo:
          name: importer
      report:
        cachingOptions: {}
        componentRef:
          name: comp-report
        dependentTasks:
        - evaluate-evidence
        inputs:
          artifacts:
            verdict:
              taskOutputArtifact:
                outputArtifactKey: verdict
                producerTask: evaluate-evidence
          parameters:
            policy_sha256:
              componentInputParameter: policy_sha256
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 264600s
          maxRetryCount: 2
          policy: POLICY_ALWAYS
        taskInfo:
          name: report
  inputDefinitions:
    parameters:
      evidence_uri:
        description: The evidence folder.
        parameterType: STRING
      name:
        description: The model's name there.
        parameterType: STRING
      policy_sha256:
        description: The digest of its policy.json.
        parameterType: STRING
      registry:
        description: Where the candidate is annotated.
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
---
platforms:
  kubernetes:
    deploymentSpec:
      executors:
        exec-annotate:
          activeDeadlineSeconds: '1800'
          configMapAsVolume:
          - configMapName: privreg-trust
            configMapNameParameter:
              runtimeValue:
                constant: privreg-trust
            mountPath: /etc/privreg/trust
            optional: false
          podMetadata:
            labels:
              privreg/task: checking
        exec-enforce:
          activeDeadlineSeconds: '1800'
          configMapAsVolume:
          - configMapName: privreg-trust
            configMapNameParameter:
              runtimeValue:
                constant: privreg-trust
            mountPath: /etc/privreg/trust
            optional: false
          podMetadata:
            labels:
              privreg/task: checking
        exec-evaluate-evidence:
          activeDeadlineSeconds: '1800'
          configMapAsVolume:
          - configMapName: privreg-trust
            configMapNameParameter:
              runtimeValue:
                constant: privreg-trust
            mountPath: /etc/privreg/trust
            optional: false
          podMetadata:
            labels:
              privreg/task: signing
          secretAsEnv:
          - keyToEnv:
            - envVar: COSIGN_PASSWORD
              secretKey: password
            optional: false
            secretName: privreg-gate-key
            secretNameParameter:
              runtimeValue:
                constant: privreg-gate-key
          secretAsVolume:
          - mountPath: /var/run/privreg/key
            optional: false
            secretName: privreg-gate-key
            secretNameParameter:
              runtimeValue:
                constant: privreg-gate-key
        exec-report:
          activeDeadlineSeconds: '1800'
          configMapAsVolume:
          - configMapName: privreg-trust
            configMapNameParameter:
              runtimeValue:
                constant: privreg-trust
            mountPath: /etc/privreg/trust
            optional: false
          podMetadata:
            labels:
              privreg/task: checking
