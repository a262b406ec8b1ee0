# PIPELINE DEFINITION
# Name: privreg-gate
# Description: Trains a baseline and a candidate, attacks both, signs a verdict and annotates the candidate.
# Inputs:
#    approval_uri: str
#    cache_uri: str [Default: '']
#    data_uri: str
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
  comp-annotate-2:
    executorLabel: exec-annotate-2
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
  comp-compare-utility:
    executorLabel: exec-compare-utility
    inputDefinitions:
      artifacts:
        approval:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        baseline:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        candidate:
          artifactType:
            schemaTitle: system.Model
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
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        utility:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-condition-2:
    dag:
      tasks:
        annotate:
          cachingOptions: {}
          componentRef:
            name: comp-annotate
          inputs:
            artifacts:
              approval:
                componentInputArtifact: pipelinechannel--importer-artifact
              candidate:
                componentInputArtifact: pipelinechannel--train-2-model
              verdict:
                componentInputArtifact: pipelinechannel--evaluate-verdict
            parameters:
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
              registry:
                componentInputParameter: pipelinechannel--registry
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: annotate
        enforce:
          cachingOptions: {}
          componentRef:
            name: comp-enforce
          dependentTasks:
          - annotate
          - report
          inputs:
            artifacts:
              candidate:
                componentInputArtifact: pipelinechannel--train-2-model
              verdict:
                componentInputArtifact: pipelinechannel--evaluate-verdict
            parameters:
              approved:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: annotate
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
          taskInfo:
            name: enforce
        report:
          cachingOptions: {}
          componentRef:
            name: comp-report
          inputs:
            artifacts:
              verdict:
                componentInputArtifact: pipelinechannel--evaluate-verdict
            parameters:
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: report
    inputDefinitions:
      artifacts:
        pipelinechannel--evaluate-verdict:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        pipelinechannel--importer-artifact:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        pipelinechannel--train-2-model:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--evaluate-Output:
          parameterType: BOOLEAN
        pipelinechannel--registry:
          parameterType: STRING
        pipelinechannel--verify-approval-Output:
          parameterType: STRING
  comp-condition-3:
    dag:
      tasks:
        annotate-2:
          cachingOptions: {}
          componentRef:
            name: comp-annotate-2
          dependentTasks:
          - reproduce
          inputs:
            artifacts:
              approval:
                componentInputArtifact: pipelinechannel--importer-artifact
              candidate:
                componentInputArtifact: pipelinechannel--train-2-model
              verdict:
                taskOutputArtifact:
                  outputArtifactKey: verdict
                  producerTask: reproduce
            parameters:
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
              registry:
                componentInputParameter: pipelinechannel--registry
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: annotate-2
        enforce-2:
          cachingOptions: {}
          componentRef:
            name: comp-enforce-2
          dependentTasks:
          - annotate-2
          - report-2
          - reproduce
          inputs:
            artifacts:
              candidate:
                componentInputArtifact: pipelinechannel--train-2-model
              verdict:
                taskOutputArtifact:
                  outputArtifactKey: verdict
                  producerTask: reproduce
            parameters:
              approved:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: annotate-2
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
          taskInfo:
            name: enforce-2
        prepare-data-2:
          cachingOptions: {}
          componentRef:
            name: comp-prepare-data-2
          inputs:
            artifacts:
              approval:
                componentInputArtifact: pipelinechannel--importer-artifact
              data:
                componentInputArtifact: pipelinechannel--importer-2-artifact
            parameters:
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: 'replay: prepare'
        remeasure:
          cachingOptions: {}
          componentRef:
            name: comp-remeasure
          dependentTasks:
          - prepare-data-2
          - train-3
          - train-4
          - train-references-5
          - train-references-6
          - train-references-7
          - train-references-8
          inputs:
            artifacts:
              approval:
                componentInputArtifact: pipelinechannel--importer-artifact
              baseline:
                taskOutputArtifact:
                  outputArtifactKey: model
                  producerTask: train-3
              baseline_references_0:
                taskOutputArtifact:
                  outputArtifactKey: references
                  producerTask: train-references-5
              baseline_references_1:
                taskOutputArtifact:
                  outputArtifactKey: references
                  producerTask: train-references-6
              candidate:
                taskOutputArtifact:
                  outputArtifactKey: model
                  producerTask: train-4
              candidate_references_0:
                taskOutputArtifact:
                  outputArtifactKey: references
                  producerTask: train-references-7
              candidate_references_1:
                taskOutputArtifact:
                  outputArtifactKey: references
                  producerTask: train-references-8
              dataset:
                taskOutputArtifact:
                  outputArtifactKey: dataset
                  producerTask: prepare-data-2
              evidence:
                componentInputArtifact: pipelinechannel--evaluate-evidence
            parameters:
              device:
                runtimeValue:
                  constant: cuda
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: 'replay: attack'
        report-2:
          cachingOptions: {}
          componentRef:
            name: comp-report-2
          dependentTasks:
          - reproduce
          inputs:
            artifacts:
              verdict:
                taskOutputArtifact:
                  outputArtifactKey: verdict
                  producerTask: reproduce
            parameters:
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: report-2
        reproduce:
          cachingOptions: {}
          componentRef:
            name: comp-reproduce
          dependentTasks:
          - remeasure
          inputs:
            artifacts:
              evidence:
                componentInputArtifact: pipelinechannel--evaluate-evidence
              original:
                componentInputArtifact: pipelinechannel--evaluate-verdict
              remeasured:
                taskOutputArtifact:
                  outputArtifactKey: remeasured
                  producerTask: remeasure
            parameters:
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: 'replay: compare and sign'
        train-3:
          cachingOptions: {}
          componentRef:
            name: comp-train-3
          dependentTasks:
          - prepare-data-2
          inputs:
            artifacts:
              approval:
                componentInputArtifact: pipelinechannel--importer-artifact
              dataset:
                taskOutputArtifact:
                  outputArtifactKey: dataset
                  producerTask: prepare-data-2
            parameters:
              device:
                runtimeValue:
                  constant: cuda
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
              side:
                runtimeValue:
                  constant: baseline
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: 'replay: train baseline'
        train-4:
          cachingOptions: {}
          componentRef:
            name: comp-train-4
          dependentTasks:
          - prepare-data-2
          inputs:
            artifacts:
              approval:
                componentInputArtifact: pipelinechannel--importer-artifact
              dataset:
                taskOutputArtifact:
                  outputArtifactKey: dataset
                  producerTask: prepare-data-2
            parameters:
              device:
                runtimeValue:
                  constant: cuda
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
              side:
                runtimeValue:
                  constant: candidate
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: 'replay: train candidate'
        train-references-5:
          cachingOptions: {}
          componentRef:
            name: comp-train-references-5
          dependentTasks:
          - prepare-data-2
          inputs:
            artifacts:
              approval:
                componentInputArtifact: pipelinechannel--importer-artifact
              dataset:
                taskOutputArtifact:
                  outputArtifactKey: dataset
                  producerTask: prepare-data-2
            parameters:
              device:
                runtimeValue:
                  constant: cuda
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
              shard:
                runtimeValue:
                  constant: 0.0
              shards:
                runtimeValue:
                  constant: 2.0
              side:
                runtimeValue:
                  constant: baseline
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: 'replay: references for baseline, 1 of 2'
        train-references-6:
          cachingOptions: {}
          componentRef:
            name: comp-train-references-6
          dependentTasks:
          - prepare-data-2
          inputs:
            artifacts:
              approval:
                componentInputArtifact: pipelinechannel--importer-artifact
              dataset:
                taskOutputArtifact:
                  outputArtifactKey: dataset
                  producerTask: prepare-data-2
            parameters:
              device:
                runtimeValue:
                  constant: cuda
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
              shard:
                runtimeValue:
                  constant: 1.0
              shards:
                runtimeValue:
                  constant: 2.0
              side:
                runtimeValue:
                  constant: baseline
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: 'replay: references for baseline, 2 of 2'
        train-references-7:
          cachingOptions: {}
          componentRef:
            name: comp-train-references-7
          dependentTasks:
          - prepare-data-2
          inputs:
            artifacts:
              approval:
                componentInputArtifact: pipelinechannel--importer-artifact
              dataset:
                taskOutputArtifact:
                  outputArtifactKey: dataset
                  producerTask: prepare-data-2
            parameters:
              device:
                runtimeValue:
                  constant: cuda
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
              shard:
                runtimeValue:
                  constant: 0.0
              shards:
                runtimeValue:
                  constant: 2.0
              side:
                runtimeValue:
                  constant: candidate
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: 'replay: references for candidate, 1 of 2'
        train-references-8:
          cachingOptions: {}
          componentRef:
            name: comp-train-references-8
          dependentTasks:
          - prepare-data-2
          inputs:
            artifacts:
              approval:
                componentInputArtifact: pipelinechannel--importer-artifact
              dataset:
                taskOutputArtifact:
                  outputArtifactKey: dataset
                  producerTask: prepare-data-2
            parameters:
              device:
                runtimeValue:
                  constant: cuda
              policy_sha256:
                componentInputParameter: pipelinechannel--verify-approval-Output
              shard:
                runtimeValue:
                  constant: 1.0
              shards:
                runtimeValue:
                  constant: 2.0
              side:
                runtimeValue:
                  constant: candidate
          retryPolicy:
            backoffDuration: 30s
            backoffFactor: 2.0
            backoffMaxDuration: 3600s
            maxRetryCount: 2
          taskInfo:
            name: 'replay: references for candidate, 2 of 2'
    inputDefinitions:
      artifacts:
        pipelinechannel--evaluate-evidence:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        pipelinechannel--evaluate-verdict:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        pipelinechannel--importer-2-artifact:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        pipelinechannel--importer-artifact:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        pipelinechannel--train-2-model:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--evaluate-Output:
          parameterType: BOOLEAN
        pipelinechannel--registry:
          parameterType: STRING
        pipelinechannel--verify-approval-Output:
          parameterType: STRING
  comp-condition-branches-1:
    dag:
      tasks:
        condition-2:
          componentRef:
            name: comp-condition-2
          inputs:
            artifacts:
              pipelinechannel--evaluate-verdict:
                componentInputArtifact: pipelinechannel--evaluate-verdict
              pipelinechannel--importer-artifact:
                componentInputArtifact: pipelinechannel--importer-artifact
              pipelinechannel--train-2-model:
                componentInputArtifact: pipelinechannel--train-2-model
            parameters:
              pipelinechannel--evaluate-Output:
                componentInputParameter: pipelinechannel--evaluate-Output
              pipelinechannel--registry:
                componentInputParameter: pipelinechannel--registry
              pipelinechannel--verify-approval-Output:
                componentInputParameter: pipelinechannel--verify-approval-Output
          taskInfo:
            name: no replay
          triggerPolicy:
            condition: inputs.parameter_values['pipelinechannel--evaluate-Output']
              == false
        condition-3:
          componentRef:
            name: comp-condition-3
          inputs:
            artifacts:
              pipelinechannel--evaluate-evidence:
                componentInputArtifact: pipelinechannel--evaluate-evidence
              pipelinechannel--evaluate-verdict:
                componentInputArtifact: pipelinechannel--evaluate-verdict
              pipelinechannel--importer-2-artifact:
                componentInputArtifact: pipelinechannel--importer-2-artifact
              pipelinechannel--importer-artifact:
                componentInputArtifact: pipelinechannel--importer-artifact
              pipelinechannel--train-2-model:
                componentInputArtifact: pipelinechannel--train-2-model
            parameters:
              pipelinechannel--evaluate-Output:
                componentInputParameter: pipelinechannel--evaluate-Output
              pipelinechannel--registry:
                componentInputParameter: pipelinechannel--registry
              pipelinechannel--verify-approval-Output:
                componentInputParameter: pipelinechannel--verify-approval-Output
          taskInfo:
            name: replay
          triggerPolicy:
            condition: '!(inputs.parameter_values[''pipelinechannel--evaluate-Output'']
              == false)'
    inputDefinitions:
      artifacts:
        pipelinechannel--evaluate-evidence:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        pipelinechannel--evaluate-verdict:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        pipelinechannel--importer-2-artifact:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        pipelinechannel--importer-artifact:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        pipelinechannel--train-2-model:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--evaluate-Output:
          parameterType: BOOLEAN
        pipelinechannel--registry:
          parameterType: STRING
        pipelinechannel--verify-approval-Output:
          parameterType: STRING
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
  comp-count-attempt-2:
    executorLabel: exec-count-attempt-2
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
  comp-enforce-2:
    executorLabel: exec-enforce-2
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
  comp-evaluate:
    executorLabel: exec-evaluate
    inputDefinitions:
      artifacts:
        approval:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        baseline:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        baseline_scores:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        candidate:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        candidate_scores:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        utility:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        attempt:
          defaultValue: 0.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        evidence:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        verdict:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        Output:
          parameterType: BOOLEAN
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
  comp-importer-2:
    executorLabel: exec-importer-2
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
  comp-prepare-data:
    executorLabel: exec-prepare-data
    inputDefinitions:
      artifacts:
        approval:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        data:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
  comp-prepare-data-2:
    executorLabel: exec-prepare-data-2
    inputDefinitions:
      artifacts:
        approval:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        data:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
  comp-remeasure:
    executorLabel: exec-remeasure
    inputDefinitions:
      artifacts:
        approval:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        baseline:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        baseline_references_0:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        baseline_references_1:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        baseline_references_2:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        baseline_references_3:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        baseline_references_4:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        baseline_references_5:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        baseline_references_6:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        baseline_references_7:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        candidate_references_0:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate_references_1:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate_references_2:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate_references_3:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate_references_4:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate_references_5:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate_references_6:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        candidate_references_7:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        dataset:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        evidence:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        remeasured:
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
  comp-report-2:
    executorLabel: exec-report-2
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
  comp-reproduce:
    executorLabel: exec-reproduce
    inputDefinitions:
      artifacts:
        evidence:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        original:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        remeasured:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        verdict:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-score:
    executorLabel: exec-score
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
        model:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        references_0:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        references_1:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        references_2:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        references_3:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        references_4:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        references_5:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        references_6:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        references_7:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
      parameters:
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        exposure:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        scores:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-score-2:
    executorLabel: exec-score-2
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
        model:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
        references_0:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        references_1:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        references_2:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        references_3:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        references_4:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        references_5:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        references_6:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
        references_7:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          isOptional: true
      parameters:
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        exposure:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        scores:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-sign:
    executorLabel: exec-sign
    inputDefinitions:
      artifacts:
        unsigned:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        kind:
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        signed:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-sign-2:
    executorLabel: exec-sign-2
    inputDefinitions:
      artifacts:
        unsigned:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        kind:
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        signed:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-sign-3:
    executorLabel: exec-sign-3
    inputDefinitions:
      artifacts:
        unsigned:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        kind:
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        signed:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-train:
    executorLabel: exec-train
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
        cache:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        model:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-train-2:
    executorLabel: exec-train-2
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
        cache:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        model:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-train-3:
    executorLabel: exec-train-3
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
        cache:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        model:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-train-4:
    executorLabel: exec-train-4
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
        cache:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        model:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-train-references:
    executorLabel: exec-train-references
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
        cache:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        shard:
          defaultValue: 0.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        shards:
          defaultValue: 1.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        references:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-train-references-2:
    executorLabel: exec-train-references-2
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
        cache:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        shard:
          defaultValue: 0.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        shards:
          defaultValue: 1.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        references:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-train-references-3:
    executorLabel: exec-train-references-3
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
        cache:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        shard:
          defaultValue: 0.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        shards:
          defaultValue: 1.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        references:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-train-references-4:
    executorLabel: exec-train-references-4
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
        cache:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        shard:
          defaultValue: 0.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        shards:
          defaultValue: 1.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        references:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-train-references-5:
    executorLabel: exec-train-references-5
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
        cache:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        shard:
          defaultValue: 0.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        shards:
          defaultValue: 1.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        references:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-train-references-6:
    executorLabel: exec-train-references-6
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
        cache:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        shard:
          defaultValue: 0.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        shards:
          defaultValue: 1.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        references:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-train-references-7:
    executorLabel: exec-train-references-7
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
        cache:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        shard:
          defaultValue: 0.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        shards:
          defaultValue: 1.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        references:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-train-references-8:
    executorLabel: exec-train-references-8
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
        cache:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        device:
          defaultValue: auto
          isOptional: true
          parameterType: STRING
        policy_sha256:
          parameterType: STRING
        shard:
          defaultValue: 0.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        shards:
          defaultValue: 1.0
          isOptional: true
          parameterType: NUMBER_INTEGER
        side:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        references:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-verify-approval:
    executorLabel: exec-verify-approval
    inputDefinitions:
      artifacts:
        approval:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        policy_sha256:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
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
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        - name: PRIVREG_TRUST
          value: gs://example-trust/trust.yaml
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
    exec-annotate-2:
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
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        - name: PRIVREG_TRUST
          value: gs://example-trust/trust.yaml
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
    exec-compare-utility:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - compare_utility
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          compare utility","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef compare_utility(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    dataset: Input[Dataset],\n    baseline: Input[Model],\n    candidate:\
          \ Input[Model],\n    utility: Output[Artifact],\n    device: str = \"auto\"\
          ,\n) -> None:\n    \"\"\"Measures both models on the utility rows, with\
          \ paired intervals.\"\"\"\n    from privreg.steps.approval import open_approval\n\
          \    from privreg.steps.task import task\n    from privreg.steps.utility\
          \ import compare_utility as step\n\n    with task(policy_sha256) as files:\n\
          \        step(\n            open_approval(approval.path, policy_sha256),\n\
          \            files.read(dataset, \"dataset\"),\n            {\"baseline\"\
          : files.read(baseline, \"model\"), \"candidate\": files.read(candidate,\
          \ \"model\")},\n            device,\n            files.write(utility, \"\
          utility\"),\n        )\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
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
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        - name: PRIVREG_TRUST
          value: gs://example-trust/trust.yaml
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
    exec-count-attempt-2:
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
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        - name: PRIVREG_TRUST
          value: gs://example-trust/trust.yaml
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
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
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        - name: PRIVREG_TRUST
          value: gs://example-trust/trust.yaml
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
    exec-enforce-2:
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
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        - name: PRIVREG_TRUST
          value: gs://example-trust/trust.yaml
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
    exec-evaluate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - evaluate
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef evaluate(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    baseline: Input[Model],\n    candidate: Input[Model],\n    baseline_scores:\
          \ Input[Artifact],\n    candidate_scores: Input[Artifact],\n    utility:\
          \ Input[Artifact],\n    evidence: Output[Artifact],\n    verdict: Output[Artifact],\n\
          \    attempt: int = 0,\n) -> bool:\n    \"\"\"Gathers the evidence and signs\
          \ a verdict. A `fail` is a result, so the task still succeeds.\n\n    Returns\
          \ whether it is a pass that the policy or the trust file wants replayed.\n\
          \    \"\"\"\n    from privreg.progress import stage\n    from privreg.signing.trust\
          \ import load_trust\n    from privreg.steps import host\n    from privreg.steps.evaluate\
          \ import assemble_evidence\n    from privreg.steps.evaluate import evaluate\
          \ as step\n    from privreg.steps.reproductions import awaits_replay\n \
          \   from privreg.steps.task import task\n\n    with task(policy_sha256)\
          \ as files:\n        stage(\"Judging the evidence\")\n        folder = files.write(evidence,\
          \ \"evidence\")\n        signed = [files.read(part, \"signed\") for part\
          \ in (baseline_scores, candidate_scores, utility)]\n        assemble_evidence(approval.path,\
          \ signed, [files.read(part, \"model\") for part in (baseline, candidate)],\
          \ folder)\n        result = step(\n            folder,\n            trust=host.trust_file(),\n\
          \            key=host.key_reference(\"gate\"),\n            out=files.write(verdict,\
          \ \"verdict\"),\n            attempt=int(attempt) or None,\n        )\n\
          \        verdict.metadata[\"status\"] = result.status\n        return awaits_replay(result,\
          \ load_trust(host.trust_file()))\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        - name: PRIVREG_TRUST
          value: gs://example-trust/trust.yaml
        - name: PRIVREG_KEY_GATE
          value: gcpkms://projects/example/locations/us-central1/keyRings/privreg/cryptoKeys/gate
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
    exec-importer:
      importer:
        artifactUri:
          runtimeParameter: uri
        typeSchema:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
    exec-importer-2:
      importer:
        artifactUri:
          runtimeParameter: uri
        typeSchema:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
    exec-prepare-data:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - prepare_data
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef prepare_data(approval: Input[Artifact], policy_sha256: str, data:\
          \ Input[Dataset], dataset: Output[Dataset]) -> None:\n    \"\"\"Reads a\
          \ CSV or Parquet table and gives each row its role. Stops if the policy\
          \ binds other data.\"\"\"\n    from privreg.steps.approval import open_approval\n\
          \    from privreg.steps.prepare import prepare_data as step\n    from privreg.steps.task\
          \ import task\n\n    with task(policy_sha256) as files:\n        step(open_approval(approval.path,\
          \ policy_sha256), data.path, files.write(dataset, \"dataset\"))\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
    exec-prepare-data-2:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - prepare_data
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef prepare_data(approval: Input[Artifact], policy_sha256: str, data:\
          \ Input[Dataset], dataset: Output[Dataset]) -> None:\n    \"\"\"Reads a\
          \ CSV or Parquet table and gives each row its role. Stops if the policy\
          \ binds other data.\"\"\"\n    from privreg.steps.approval import open_approval\n\
          \    from privreg.steps.prepare import prepare_data as step\n    from privreg.steps.task\
          \ import task\n\n    with task(policy_sha256) as files:\n        step(open_approval(approval.path,\
          \ policy_sha256), data.path, files.write(dataset, \"dataset\"))\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
    exec-remeasure:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - remeasure
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          replay: attack","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef remeasure(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    dataset: Input[Dataset],\n    evidence: Input[Artifact],\n \
          \   baseline: Input[Model],\n    candidate: Input[Model],\n    remeasured:\
          \ Output[Artifact],\n    device: str = \"auto\",\n    baseline_references_0:\
          \ Input[Artifact] = None,\n    baseline_references_1: Input[Artifact] =\
          \ None,\n    baseline_references_2: Input[Artifact] = None,\n    baseline_references_3:\
          \ Input[Artifact] = None,\n    baseline_references_4: Input[Artifact] =\
          \ None,\n    baseline_references_5: Input[Artifact] = None,\n    baseline_references_6:\
          \ Input[Artifact] = None,\n    baseline_references_7: Input[Artifact] =\
          \ None,\n    candidate_references_0: Input[Artifact] = None,\n    candidate_references_1:\
          \ Input[Artifact] = None,\n    candidate_references_2: Input[Artifact] =\
          \ None,\n    candidate_references_3: Input[Artifact] = None,\n    candidate_references_4:\
          \ Input[Artifact] = None,\n    candidate_references_5: Input[Artifact] =\
          \ None,\n    candidate_references_6: Input[Artifact] = None,\n    candidate_references_7:\
          \ Input[Artifact] = None,\n) -> None:\n    \"\"\"Scores the retrained pair\
          \ and measures its utility, and where its bytes differ, the evidence's pair\
          \ too.\"\"\"\n    given = dict(locals())\n    from privreg.contracts.document\
          \ import SIDES\n    from privreg.steps.approval import open_approval\n \
          \   from privreg.steps.retrain import remeasure as step\n    from privreg.steps.task\
          \ import task\n\n    shares = {side: [given[f\"{side}_references_{shard}\"\
          ] for shard in range(8)] for side in SIDES}\n    with task(policy_sha256)\
          \ as files:\n        step(\n            open_approval(approval.path, policy_sha256),\n\
          \            files.read(dataset, \"dataset\"),\n            files.read(evidence,\
          \ \"evidence\"),\n            {side: files.read(given[side], \"model\")\
          \ for side in SIDES},\n            {side: [files.read(share, \"references\"\
          ) for share in shares[side] if share] for side in SIDES},\n            device,\n\
          \            files.write(remeasured, \"remeasured\"),\n        )\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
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
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        - name: PRIVREG_TRUST
          value: gs://example-trust/trust.yaml
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
    exec-report-2:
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
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        - name: PRIVREG_TRUST
          value: gs://example-trust/trust.yaml
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
    exec-reproduce:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - reproduce
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef reproduce(\n    policy_sha256: str,\n    original: Input[Artifact],\n\
          \    evidence: Input[Artifact],\n    remeasured: Input[Artifact],\n    verdict:\
          \ Output[Artifact],\n) -> None:\n    \"\"\"Passes on the `original` verdict\
          \ with a reproduction beside it. A failed one is a result, like a `fail`.\"\
          \"\"\n    from privreg import storage\n    from privreg.progress import\
          \ stage\n    from privreg.signing.trust import load_trust\n    from privreg.steps\
          \ import host\n    from privreg.steps.reproduce import compare, open_run,\
          \ sign_reproduction\n    from privreg.steps.reproductions import replayer,\
          \ write_reproduction\n    from privreg.steps.task import task\n\n    with\
          \ task(policy_sha256) as files:\n        stage(\"Comparing the replay with\
          \ the verdict\")\n        trust, judged, out = (\n            load_trust(host.trust_file()),\n\
          \            files.read(original, \"verdict\"),\n            files.write(verdict,\
          \ \"verdict\"),\n        )\n        signer, run = (\n            replayer(trust,\
          \ host.key_reference(\"replayer\")),\n            open_run(judged, files.read(evidence,\
          \ \"evidence\"), trust),\n        )\n        found = compare(run, trust,\
          \ files.read(remeasured, \"remeasured\"))\n        storage.copy_into(out,\
          \ judged.iterdir())\n        write_reproduction(sign_reproduction(found,\
          \ signer), out)\n        verdict.metadata.update(status=run.verdict.status,\
          \ replay=found.finding)\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        - name: PRIVREG_TRUST
          value: gs://example-trust/trust.yaml
        - name: PRIVREG_KEY_REPLAYER
          value: gcpkms://projects/example/locations/us-central1/keyRings/privreg/cryptoKeys/replayer
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
    exec-score:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - score
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          attack baseline","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef score(\n    approval: Input[Artifact],\n    policy_sha256: str,\n\
          \    side: str,\n    dataset: Input[Dataset],\n    model: Input[Model],\n\
          \    scores: Output[Artifact],\n    exposure: Output[Artifact],\n    device:\
          \ str = \"auto\",\n    references_0: Input[Artifact] = None,\n    references_1:\
          \ Input[Artifact] = None,\n    references_2: Input[Artifact] = None,\n \
          \   references_3: Input[Artifact] = None,\n    references_4: Input[Artifact]\
          \ = None,\n    references_5: Input[Artifact] = None,\n    references_6:\
          \ Input[Artifact] = None,\n    references_7: Input[Artifact] = None,\n)\
          \ -> None:\n    \"\"\"Computes the attack plan's signals and controls. `exposure`\
          \ names people: keep it with the data.\"\"\"\n    from privreg.steps.approval\
          \ import as_side, open_approval\n    from privreg.steps.score import score\
          \ as step\n    from privreg.steps.task import task\n\n    # One input for\
          \ each share, because older backends cannot gather a loop's outputs.\n \
          \   shares = [references_0, references_1, references_2, references_3]\n\
          \    shares += [references_4, references_5, references_6, references_7]\n\
          \    with task(policy_sha256) as files:\n        step(\n            open_approval(approval.path,\
          \ policy_sha256),\n            as_side(side),\n            files.read(dataset,\
          \ \"dataset\"),\n            files.read(model, \"model\"),\n           \
          \ [files.read(share, \"references\") for share in shares if share],\n  \
          \          device,\n            files.write(scores, \"scores\"),\n     \
          \       files.write(exposure, \"exposure\"),\n        )\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
    exec-score-2:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - score
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          attack candidate","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef score(\n    approval: Input[Artifact],\n    policy_sha256: str,\n\
          \    side: str,\n    dataset: Input[Dataset],\n    model: Input[Model],\n\
          \    scores: Output[Artifact],\n    exposure: Output[Artifact],\n    device:\
          \ str = \"auto\",\n    references_0: Input[Artifact] = None,\n    references_1:\
          \ Input[Artifact] = None,\n    references_2: Input[Artifact] = None,\n \
          \   references_3: Input[Artifact] = None,\n    references_4: Input[Artifact]\
          \ = None,\n    references_5: Input[Artifact] = None,\n    references_6:\
          \ Input[Artifact] = None,\n    references_7: Input[Artifact] = None,\n)\
          \ -> None:\n    \"\"\"Computes the attack plan's signals and controls. `exposure`\
          \ names people: keep it with the data.\"\"\"\n    from privreg.steps.approval\
          \ import as_side, open_approval\n    from privreg.steps.score import score\
          \ as step\n    from privreg.steps.task import task\n\n    # One input for\
          \ each share, because older backends cannot gather a loop's outputs.\n \
          \   shares = [references_0, references_1, references_2, references_3]\n\
          \    shares += [references_4, references_5, references_6, references_7]\n\
          \    with task(policy_sha256) as files:\n        step(\n            open_approval(approval.path,\
          \ policy_sha256),\n            as_side(side),\n            files.read(dataset,\
          \ \"dataset\"),\n            files.read(model, \"model\"),\n           \
          \ [files.read(share, \"references\") for share in shares if share],\n  \
          \          device,\n            files.write(scores, \"scores\"),\n     \
          \       files.write(exposure, \"exposure\"),\n        )\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
    exec-sign:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - sign
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef sign(policy_sha256: str, kind: str, unsigned: Input[Artifact],\
          \ signed: Output[Artifact]) -> None:\n    \"\"\"Signs an artifact of kind\
          \ `scores` as the scorer, or of kind `utility` as the utility evaluator.\"\
          \"\"\n    from privreg.progress import stage\n    from privreg.signing.trust\
          \ import load_trust\n    from privreg.steps import host\n    from privreg.steps.sign\
          \ import sign_evidence, signable\n    from privreg.steps.task import task\n\
          \n    with task(policy_sha256) as files:\n        stage(f\"Signing the {kind}\"\
          )\n        known, role = signable(kind)\n        trust, key = load_trust(host.trust_file()),\
          \ host.key_reference(role)\n        sign_evidence(files.read(unsigned, known),\
          \ role, trust, key, files.write(signed, \"signed\"))\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        - name: PRIVREG_TRUST
          value: gs://example-trust/trust.yaml
        - name: PRIVREG_KEY_SCORER
          value: gcpkms://projects/example/locations/us-central1/keyRings/privreg/cryptoKeys/scorer
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
    exec-sign-2:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - sign
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef sign(policy_sha256: str, kind: str, unsigned: Input[Artifact],\
          \ signed: Output[Artifact]) -> None:\n    \"\"\"Signs an artifact of kind\
          \ `scores` as the scorer, or of kind `utility` as the utility evaluator.\"\
          \"\"\n    from privreg.progress import stage\n    from privreg.signing.trust\
          \ import load_trust\n    from privreg.steps import host\n    from privreg.steps.sign\
          \ import sign_evidence, signable\n    from privreg.steps.task import task\n\
          \n    with task(policy_sha256) as files:\n        stage(f\"Signing the {kind}\"\
          )\n        known, role = signable(kind)\n        trust, key = load_trust(host.trust_file()),\
          \ host.key_reference(role)\n        sign_evidence(files.read(unsigned, known),\
          \ role, trust, key, files.write(signed, \"signed\"))\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        - name: PRIVREG_TRUST
          value: gs://example-trust/trust.yaml
        - name: PRIVREG_KEY_SCORER
          value: gcpkms://projects/example/locations/us-central1/keyRings/privreg/cryptoKeys/scorer
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
    exec-sign-3:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - sign
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef sign(policy_sha256: str, kind: str, unsigned: Input[Artifact],\
          \ signed: Output[Artifact]) -> None:\n    \"\"\"Signs an artifact of kind\
          \ `scores` as the scorer, or of kind `utility` as the utility evaluator.\"\
          \"\"\n    from privreg.progress import stage\n    from privreg.signing.trust\
          \ import load_trust\n    from privreg.steps import host\n    from privreg.steps.sign\
          \ import sign_evidence, signable\n    from privreg.steps.task import task\n\
          \n    with task(policy_sha256) as files:\n        stage(f\"Signing the {kind}\"\
          )\n        known, role = signable(kind)\n        trust, key = load_trust(host.trust_file()),\
          \ host.key_reference(role)\n        sign_evidence(files.read(unsigned, known),\
          \ role, trust, key, files.write(signed, \"signed\"))\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        - name: PRIVREG_TRUST
          value: gs://example-trust/trust.yaml
        - name: PRIVREG_KEY_UTILITY_EVALUATOR
          value: gcpkms://projects/example/locations/us-central1/keyRings/privreg/cryptoKeys/utility_evaluator
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
    exec-train:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          train baseline","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train(\n    approval: Input[Artifact],\n    policy_sha256: str,\n\
          \    side: str,\n    dataset: Input[Dataset],\n    model: Output[Model],\n\
          \    device: str = \"auto\",\n    cache: str = \"\",\n) -> None:\n    \"\
          \"\"Trains one side with its signed profile, and stores the model with its\
          \ replay record.\"\"\"\n    from privreg.steps.approval import as_side,\
          \ open_approval\n    from privreg.steps.task import task\n    from privreg.steps.train\
          \ import train as step\n\n    with task(policy_sha256) as files:\n     \
          \   approved = open_approval(approval.path, policy_sha256)\n        step(approved,\
          \ as_side(side), files.read(dataset, \"dataset\"), device, files.write(model,\
          \ \"model\"), cache)\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
    exec-train-2:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          train candidate","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train(\n    approval: Input[Artifact],\n    policy_sha256: str,\n\
          \    side: str,\n    dataset: Input[Dataset],\n    model: Output[Model],\n\
          \    device: str = \"auto\",\n    cache: str = \"\",\n) -> None:\n    \"\
          \"\"Trains one side with its signed profile, and stores the model with its\
          \ replay record.\"\"\"\n    from privreg.steps.approval import as_side,\
          \ open_approval\n    from privreg.steps.task import task\n    from privreg.steps.train\
          \ import train as step\n\n    with task(policy_sha256) as files:\n     \
          \   approved = open_approval(approval.path, policy_sha256)\n        step(approved,\
          \ as_side(side), files.read(dataset, \"dataset\"), device, files.write(model,\
          \ \"model\"), cache)\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
    exec-train-3:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          replay: train baseline","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train(\n    approval: Input[Artifact],\n    policy_sha256: str,\n\
          \    side: str,\n    dataset: Input[Dataset],\n    model: Output[Model],\n\
          \    device: str = \"auto\",\n    cache: str = \"\",\n) -> None:\n    \"\
          \"\"Trains one side with its signed profile, and stores the model with its\
          \ replay record.\"\"\"\n    from privreg.steps.approval import as_side,\
          \ open_approval\n    from privreg.steps.task import task\n    from privreg.steps.train\
          \ import train as step\n\n    with task(policy_sha256) as files:\n     \
          \   approved = open_approval(approval.path, policy_sha256)\n        step(approved,\
          \ as_side(side), files.read(dataset, \"dataset\"), device, files.write(model,\
          \ \"model\"), cache)\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
    exec-train-4:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          replay: train candidate","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train(\n    approval: Input[Artifact],\n    policy_sha256: str,\n\
          \    side: str,\n    dataset: Input[Dataset],\n    model: Output[Model],\n\
          \    device: str = \"auto\",\n    cache: str = \"\",\n) -> None:\n    \"\
          \"\"Trains one side with its signed profile, and stores the model with its\
          \ replay record.\"\"\"\n    from privreg.steps.approval import as_side,\
          \ open_approval\n    from privreg.steps.task import task\n    from privreg.steps.train\
          \ import train as step\n\n    with task(policy_sha256) as files:\n     \
          \   approved = open_approval(approval.path, policy_sha256)\n        step(approved,\
          \ as_side(side), files.read(dataset, \"dataset\"), device, files.write(model,\
          \ \"model\"), cache)\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
    exec-train-references:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train_references
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          references for baseline, 1 of 2","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train_references(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    side: str,\n    dataset: Input[Dataset],\n    references: Output[Artifact],\n\
          \    device: str = \"auto\",\n    shard: int = 0,\n    shards: int = 1,\n\
          \    cache: str = \"\",\n) -> None:\n    \"\"\"Trains share `shard` of `shards`\
          \ of one side's references with that side's profile, and keeps their margins.\"\
          \"\"\n    from privreg.steps.approval import as_side, open_approval\n  \
          \  from privreg.steps.task import task\n    from privreg.steps.train import\
          \ references as step\n\n    with task(policy_sha256) as files:\n       \
          \ approved = open_approval(approval.path, policy_sha256)\n        data,\
          \ out = files.read(dataset, \"dataset\"), files.write(references, \"references\"\
          )\n        step(approved, as_side(side), data, device, out, int(shard),\
          \ int(shards), cache)\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
    exec-train-references-2:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train_references
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          references for baseline, 2 of 2","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train_references(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    side: str,\n    dataset: Input[Dataset],\n    references: Output[Artifact],\n\
          \    device: str = \"auto\",\n    shard: int = 0,\n    shards: int = 1,\n\
          \    cache: str = \"\",\n) -> None:\n    \"\"\"Trains share `shard` of `shards`\
          \ of one side's references with that side's profile, and keeps their margins.\"\
          \"\"\n    from privreg.steps.approval import as_side, open_approval\n  \
          \  from privreg.steps.task import task\n    from privreg.steps.train import\
          \ references as step\n\n    with task(policy_sha256) as files:\n       \
          \ approved = open_approval(approval.path, policy_sha256)\n        data,\
          \ out = files.read(dataset, \"dataset\"), files.write(references, \"references\"\
          )\n        step(approved, as_side(side), data, device, out, int(shard),\
          \ int(shards), cache)\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
    exec-train-references-3:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train_references
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          references for candidate, 1 of 2","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train_references(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    side: str,\n    dataset: Input[Dataset],\n    references: Output[Artifact],\n\
          \    device: str = \"auto\",\n    shard: int = 0,\n    shards: int = 1,\n\
          \    cache: str = \"\",\n) -> None:\n    \"\"\"Trains share `shard` of `shards`\
          \ of one side's references with that side's profile, and keeps their margins.\"\
          \"\"\n    from privreg.steps.approval import as_side, open_approval\n  \
          \  from privreg.steps.task import task\n    from privreg.steps.train import\
          \ references as step\n\n    with task(policy_sha256) as files:\n       \
          \ approved = open_approval(approval.path, policy_sha256)\n        data,\
          \ out = files.read(dataset, \"dataset\"), files.write(references, \"references\"\
          )\n        step(approved, as_side(side), data, device, out, int(shard),\
          \ int(shards), cache)\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
    exec-train-references-4:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train_references
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          references for candidate, 2 of 2","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train_references(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    side: str,\n    dataset: Input[Dataset],\n    references: Output[Artifact],\n\
          \    device: str = \"auto\",\n    shard: int = 0,\n    shards: int = 1,\n\
          \    cache: str = \"\",\n) -> None:\n    \"\"\"Trains share `shard` of `shards`\
          \ of one side's references with that side's profile, and keeps their margins.\"\
          \"\"\n    from privreg.steps.approval import as_side, open_approval\n  \
          \  from privreg.steps.task import task\n    from privreg.steps.train import\
          \ references as step\n\n    with task(policy_sha256) as files:\n       \
          \ approved = open_approval(approval.path, policy_sha256)\n        data,\
          \ out = files.read(dataset, \"dataset\"), files.write(references, \"references\"\
          )\n        step(approved, as_side(side), data, device, out, int(shard),\
          \ int(shards), cache)\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
    exec-train-references-5:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train_references
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          replay: references for baseline, 1 of 2","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train_references(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    side: str,\n    dataset: Input[Dataset],\n    references: Output[Artifact],\n\
          \    device: str = \"auto\",\n    shard: int = 0,\n    shards: int = 1,\n\
          \    cache: str = \"\",\n) -> None:\n    \"\"\"Trains share `shard` of `shards`\
          \ of one side's references with that side's profile, and keeps their margins.\"\
          \"\"\n    from privreg.steps.approval import as_side, open_approval\n  \
          \  from privreg.steps.task import task\n    from privreg.steps.train import\
          \ references as step\n\n    with task(policy_sha256) as files:\n       \
          \ approved = open_approval(approval.path, policy_sha256)\n        data,\
          \ out = files.read(dataset, \"dataset\"), files.write(references, \"references\"\
          )\n        step(approved, as_side(side), data, device, out, int(shard),\
          \ int(shards), cache)\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
    exec-train-references-6:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train_references
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          replay: references for baseline, 2 of 2","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train_references(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    side: str,\n    dataset: Input[Dataset],\n    references: Output[Artifact],\n\
          \    device: str = \"auto\",\n    shard: int = 0,\n    shards: int = 1,\n\
          \    cache: str = \"\",\n) -> None:\n    \"\"\"Trains share `shard` of `shards`\
          \ of one side's references with that side's profile, and keeps their margins.\"\
          \"\"\n    from privreg.steps.approval import as_side, open_approval\n  \
          \  from privreg.steps.task import task\n    from privreg.steps.train import\
          \ references as step\n\n    with task(policy_sha256) as files:\n       \
          \ approved = open_approval(approval.path, policy_sha256)\n        data,\
          \ out = files.read(dataset, \"dataset\"), files.write(references, \"references\"\
          )\n        step(approved, as_side(side), data, device, out, int(shard),\
          \ int(shards), cache)\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
    exec-train-references-7:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train_references
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          replay: references for candidate, 1 of 2","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train_references(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    side: str,\n    dataset: Input[Dataset],\n    references: Output[Artifact],\n\
          \    device: str = \"auto\",\n    shard: int = 0,\n    shards: int = 1,\n\
          \    cache: str = \"\",\n) -> None:\n    \"\"\"Trains share `shard` of `shards`\
          \ of one side's references with that side's profile, and keeps their margins.\"\
          \"\"\n    from privreg.steps.approval import as_side, open_approval\n  \
          \  from privreg.steps.task import task\n    from privreg.steps.train import\
          \ references as step\n\n    with task(policy_sha256) as files:\n       \
          \ approved = open_approval(approval.path, policy_sha256)\n        data,\
          \ out = files.read(dataset, \"dataset\"), files.write(references, \"references\"\
          )\n        step(approved, as_side(side), data, device, out, int(shard),\
          \ int(shards), cache)\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
    exec-train-references-8:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train_references
        - --disable_artifact_previews
        command:
        - python3
        - -m
        - privreg.platforms.vertex_launcher
        - '{"endpoint":"us-central1-aiplatform.googleapis.com","parent":"projects/example/locations/us-central1","title":"privreg
          replay: references for candidate, 2 of 2","image":"registry.example/privreg-train@sha256:0000000000000000000000000000000000000000000000000000000000000000","account":"privreg-training@example.iam.gserviceaccount.com","machine_type":"g2-standard-8","accelerator":"NVIDIA_L4","accelerators":1,"seconds":21600}'
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train_references(\n    approval: Input[Artifact],\n    policy_sha256:\
          \ str,\n    side: str,\n    dataset: Input[Dataset],\n    references: Output[Artifact],\n\
          \    device: str = \"auto\",\n    shard: int = 0,\n    shards: int = 1,\n\
          \    cache: str = \"\",\n) -> None:\n    \"\"\"Trains share `shard` of `shards`\
          \ of one side's references with that side's profile, and keeps their margins.\"\
          \"\"\n    from privreg.steps.approval import as_side, open_approval\n  \
          \  from privreg.steps.task import task\n    from privreg.steps.train import\
          \ references as step\n\n    with task(policy_sha256) as files:\n       \
          \ approved = open_approval(approval.path, policy_sha256)\n        data,\
          \ out = files.read(dataset, \"dataset\"), files.write(references, \"references\"\
          )\n        step(approved, as_side(side), data, device, out, int(shard),\
          \ int(shards), cache)\n\n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 2.0
          resourceCpuLimit: '1'
          resourceMemoryLimit: 2G
    exec-verify-approval:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - verify_approval
        - --disable_artifact_previews
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef verify_approval(approval: Input[Artifact], policy_sha256: str)\
          \ -> str:\n    \"\"\"Verifies the signed policy and profiles against the\
          \ platform's trust file, and returns the policy's digest.\"\"\"\n    from\
          \ privreg.progress import stage\n    from privreg.signing.trust import load_trust\n\
          \    from privreg.steps import host\n    from privreg.steps.approval import\
          \ verify_approval as step\n    from privreg.steps.task import task\n\n \
          \   with task():\n        stage(\"Verifying the approval\")\n        return\
          \ step(approval.path, load_trust(host.trust_file()), policy_sha256).policy_sha256\n\
          \n"
        env:
        - name: PRIVREG_IMAGE
          value: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        - name: OMP_NUM_THREADS
          value: '1'
        - name: PRIVREG_TIME_LIMIT
          value: '1800'
        - name: PRIVREG_TRUST
          value: gs://example-trust/trust.yaml
        image: registry.example/privreg-eval@sha256:0000000000000000000000000000000000000000000000000000000000000000
        resources:
          cpuLimit: 1.0
          memoryLimit: 4.294967296
          resourceCpuLimit: '1'
          resourceMemoryLimit: 4Gi
pipelineInfo:
  description: Trains a baseline and a candidate, attacks both, signs a verdict and
    annotates the candidate.
  name: privreg-gate
root:
  dag:
    tasks:
      compare-utility:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-compare-utility
        dependentTasks:
        - count-attempt-2
        - importer
        - prepare-data
        - train
        - train-2
        - verify-approval
        inputs:
          artifacts:
            approval:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
            baseline:
              taskOutputArtifact:
                outputArtifactKey: model
                producerTask: train
            candidate:
              taskOutputArtifact:
                outputArtifactKey: model
                producerTask: train-2
            dataset:
              taskOutputArtifact:
                outputArtifactKey: dataset
                producerTask: prepare-data
          parameters:
            device:
              runtimeValue:
                constant: cuda
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: compare utility
      condition-branches-1:
        componentRef:
          name: comp-condition-branches-1
        dependentTasks:
        - evaluate
        - importer
        - importer-2
        - train-2
        - verify-approval
        inputs:
          artifacts:
            pipelinechannel--evaluate-evidence:
              taskOutputArtifact:
                outputArtifactKey: evidence
                producerTask: evaluate
            pipelinechannel--evaluate-verdict:
              taskOutputArtifact:
                outputArtifactKey: verdict
                producerTask: evaluate
            pipelinechannel--importer-2-artifact:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer-2
            pipelinechannel--importer-artifact:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
            pipelinechannel--train-2-model:
              taskOutputArtifact:
                outputArtifactKey: model
                producerTask: train-2
          parameters:
            pipelinechannel--evaluate-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: evaluate
            pipelinechannel--registry:
              componentInputParameter: registry
            pipelinechannel--verify-approval-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
        taskInfo:
          name: condition-branches-1
      count-attempt:
        cachingOptions: {}
        componentRef:
          name: comp-count-attempt
        dependentTasks:
        - importer
        - verify-approval
        inputs:
          artifacts:
            approval:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
          parameters:
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
            registry:
              componentInputParameter: registry
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: check attempts
      count-attempt-2:
        cachingOptions: {}
        componentRef:
          name: comp-count-attempt-2
        dependentTasks:
        - importer
        - train-2
        - verify-approval
        inputs:
          artifacts:
            approval:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
            candidate:
              taskOutputArtifact:
                outputArtifactKey: model
                producerTask: train-2
          parameters:
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
            registry:
              componentInputParameter: registry
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: count-attempt-2
      evaluate:
        cachingOptions: {}
        componentRef:
          name: comp-evaluate
        dependentTasks:
        - count-attempt-2
        - importer
        - sign
        - sign-2
        - sign-3
        - train
        - train-2
        - verify-approval
        inputs:
          artifacts:
            approval:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
            baseline:
              taskOutputArtifact:
                outputArtifactKey: model
                producerTask: train
            baseline_scores:
              taskOutputArtifact:
                outputArtifactKey: signed
                producerTask: sign
            candidate:
              taskOutputArtifact:
                outputArtifactKey: model
                producerTask: train-2
            candidate_scores:
              taskOutputArtifact:
                outputArtifactKey: signed
                producerTask: sign-2
            utility:
              taskOutputArtifact:
                outputArtifactKey: signed
                producerTask: sign-3
          parameters:
            attempt:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: count-attempt-2
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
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
              componentInputParameter: approval_uri
        taskInfo:
          name: importer
      importer-2:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-importer-2
        inputs:
          parameters:
            uri:
              componentInputParameter: data_uri
        taskInfo:
          name: importer-2
      prepare-data:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-prepare-data
        dependentTasks:
        - count-attempt
        - importer
        - importer-2
        - verify-approval
        inputs:
          artifacts:
            approval:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
            data:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer-2
          parameters:
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: prepare-data
      score:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-score
        dependentTasks:
        - count-attempt-2
        - importer
        - prepare-data
        - train
        - train-references
        - train-references-2
        - verify-approval
        inputs:
          artifacts:
            approval:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
            dataset:
              taskOutputArtifact:
                outputArtifactKey: dataset
                producerTask: prepare-data
            model:
              taskOutputArtifact:
                outputArtifactKey: model
                producerTask: train
            references_0:
              taskOutputArtifact:
                outputArtifactKey: references
                producerTask: train-references
            references_1:
              taskOutputArtifact:
                outputArtifactKey: references
                producerTask: train-references-2
          parameters:
            device:
              runtimeValue:
                constant: cuda
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
            side:
              runtimeValue:
                constant: baseline
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: attack baseline
      score-2:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-score-2
        dependentTasks:
        - count-attempt-2
        - importer
        - prepare-data
        - train-2
        - train-references-3
        - train-references-4
        - verify-approval
        inputs:
          artifacts:
            approval:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
            dataset:
              taskOutputArtifact:
                outputArtifactKey: dataset
                producerTask: prepare-data
            model:
              taskOutputArtifact:
                outputArtifactKey: model
                producerTask: train-2
            references_0:
              taskOutputArtifact:
                outputArtifactKey: references
                producerTask: train-references-3
            references_1:
              taskOutputArtifact:
                outputArtifactKey: references
                producerTask: train-references-4
          parameters:
            device:
              runtimeValue:
                constant: cuda
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
            side:
              runtimeValue:
                constant: candidate
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: attack candidate
      sign:
        cachingOptions: {}
        componentRef:
          name: comp-sign
        dependentTasks:
        - score
        - verify-approval
        inputs:
          artifacts:
            unsigned:
              taskOutputArtifact:
                outputArtifactKey: scores
                producerTask: score
          parameters:
            kind:
              runtimeValue:
                constant: scores
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: sign baseline scores
      sign-2:
        cachingOptions: {}
        componentRef:
          name: comp-sign-2
        dependentTasks:
        - score-2
        - verify-approval
        inputs:
          artifacts:
            unsigned:
              taskOutputArtifact:
                outputArtifactKey: scores
                producerTask: score-2
          parameters:
            kind:
              runtimeValue:
                constant: scores
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: sign candidate scores
      sign-3:
        cachingOptions: {}
        componentRef:
          name: comp-sign-3
        dependentTasks:
        - compare-utility
        - verify-approval
        inputs:
          artifacts:
            unsigned:
              taskOutputArtifact:
                outputArtifactKey: utility
                producerTask: compare-utility
          parameters:
            kind:
              runtimeValue:
                constant: utility
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: sign utility
      train:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-train
        dependentTasks:
        - importer
        - prepare-data
        - verify-approval
        inputs:
          artifacts:
            approval:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
            dataset:
              taskOutputArtifact:
                outputArtifactKey: dataset
                producerTask: prepare-data
          parameters:
            cache:
              componentInputParameter: cache_uri
            device:
              runtimeValue:
                constant: cuda
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
            side:
              runtimeValue:
                constant: baseline
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: train baseline
      train-2:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-train-2
        dependentTasks:
        - importer
        - prepare-data
        - verify-approval
        inputs:
          artifacts:
            approval:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
            dataset:
              taskOutputArtifact:
                outputArtifactKey: dataset
                producerTask: prepare-data
          parameters:
            cache:
              componentInputParameter: cache_uri
            device:
              runtimeValue:
                constant: cuda
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
            side:
              runtimeValue:
                constant: candidate
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: train candidate
      train-references:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-train-references
        dependentTasks:
        - importer
        - prepare-data
        - verify-approval
        inputs:
          artifacts:
            approval:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
            dataset:
              taskOutputArtifact:
                outputArtifactKey: dataset
                producerTask: prepare-data
          parameters:
            cache:
              componentInputParameter: cache_uri
            device:
              runtimeValue:
                constant: cuda
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
            shard:
              runtimeValue:
                constant: 0.0
            shards:
              runtimeValue:
                constant: 2.0
            side:
              runtimeValue:
                constant: baseline
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: references for baseline, 1 of 2
      train-references-2:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-train-references-2
        dependentTasks:
        - importer
        - prepare-data
        - verify-approval
        inputs:
          artifacts:
            approval:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
            dataset:
              taskOutputArtifact:
                outputArtifactKey: dataset
                producerTask: prepare-data
          parameters:
            cache:
              componentInputParameter: cache_uri
            device:
              runtimeValue:
                constant: cuda
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
            shard:
              runtimeValue:
                constant: 1.0
            shards:
              runtimeValue:
                constant: 2.0
            side:
              runtimeValue:
                constant: baseline
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: references for baseline, 2 of 2
      train-references-3:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-train-references-3
        dependentTasks:
        - importer
        - prepare-data
        - verify-approval
        inputs:
          artifacts:
            approval:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
            dataset:
              taskOutputArtifact:
                outputArtifactKey: dataset
                producerTask: prepare-data
          parameters:
            cache:
              componentInputParameter: cache_uri
            device:
              runtimeValue:
                constant: cuda
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
            shard:
              runtimeValue:
                constant: 0.0
            shards:
              runtimeValue:
                constant: 2.0
            side:
              runtimeValue:
                constant: candidate
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: references for candidate, 1 of 2
      train-references-4:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-train-references-4
        dependentTasks:
        - importer
        - prepare-data
        - verify-approval
        inputs:
          artifacts:
            approval:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
            dataset:
              taskOutputArtifact:
                outputArtifactKey: dataset
                producerTask: prepare-data
          parameters:
            cache:
              componentInputParameter: cache_uri
            device:
              runtimeValue:
                constant: cuda
            policy_sha256:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: verify-approval
            shard:
              runtimeValue:
                constant: 1.0
            shards:
              runtimeValue:
                constant: 2.0
            side:
              runtimeValue:
                constant: candidate
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: references for candidate, 2 of 2
      verify-approval:
        cachingOptions: {}
        componentRef:
          name: comp-verify-approval
        dependentTasks:
        - importer
        inputs:
          artifacts:
            approval:
              taskOutputArtifact:
                outputArtifactKey: artifact
                producerTask: importer
          parameters:
            policy_sha256:
              componentInputParameter: policy_sha256
        retryPolicy:
          backoffDuration: 30s
          backoffFactor: 2.0
          backoffMaxDuration: 3600s
          maxRetryCount: 2
        taskInfo:
          name: verify-approval
  inputDefinitions:
    parameters:
      approval_uri:
        description: The folder that `privreg approve` wrote.
        parameterType: STRING
      cache_uri:
        defaultValue: ''
        description: A folder for checkpoints and finished training. A replay never
          reads it.
        isOptional: true
        parameterType: STRING
      data_uri:
        description: The CSV or Parquet table, or other data as `privreg submit` prepares
          it.
        parameterType: STRING
      policy_sha256:
        description: The digest of the approved policy, which binds everything that
          shapes a result.
        parameterType: STRING
      registry:
        description: Where attempts are counted and the candidate is annotated.
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
