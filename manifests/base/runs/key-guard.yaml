# Keeps the signing keys out of every container but a signing task's, on the pinned eval image.
# `privreg provision` labels the namespace and pins the image in an annotation on it, which the
# namespace's own editors cannot change.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: privreg-keys
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/ephemeralcontainers]
  matchConditions:
    # A pod from before an image upgrade can still lose its finalizers.
    - name: spec-is-new
      expression: oldObject == null || object.spec != oldObject.spec
  variables:
    - name: images
      expression: namespaceObject.metadata.?annotations[?'privreg/eval-images'].orValue('').split(' ')
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
    - name: keys
      expression: >-
        ['privreg-scorer-key', 'privreg-utility-evaluator-key', 'privreg-gate-key', 'privreg-replayer-key'].map(key, {
          'volumes': object.spec.?volumes.orValue([]).filter(volume,
            volume.?secret.?secretName.orValue('') == key ||
            volume.?projected.?sources.orValue([]).exists(source, source.?secret.?name.orValue('') == key)
          ).map(volume, string(volume.name)),
          'containers': variables.containers.filter(container,
            container.?env.orValue([]).exists(entry, entry.?valueFrom.?secretKeyRef.?name.orValue('') == key) ||
            container.?envFrom.orValue([]).exists(entry, entry.?secretRef.?name.orValue('') == key)
          ).map(container, string(container.name))
        }).filter(key, size(key.volumes) + size(key.containers) > 0)
  validations:
    - expression: size(variables.keys) == 0 || object.metadata.?labels[?'privreg/task'].orValue('') == 'signing'
      message: only a pod labelled privreg/task=signing may hold a privreg key
    - expression: size(variables.keys) <= 1
      message: a pod may hold the privreg key of one role only
    - expression: >-
        variables.keys.all(key, variables.containers.all(container,
          container.image in variables.images || !(
            container.name in key.containers ||
            container.?volumeMounts.orValue([]).exists(mount, mount.name in key.volumes))))
      message: a container that holds a privreg key must run an image in the namespace's privreg/eval-images
    - expression: >-
        size(variables.keys) == 0 ||
        !object.spec.?shareProcessNamespace.orValue(false) && !has(object.spec.ephemeralContainers)
      message: a pod that holds a privreg key may neither share its processes nor take a debug container
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: privreg-keys
spec:
  policyName: privreg-keys
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {privreg/keys: guarded}
