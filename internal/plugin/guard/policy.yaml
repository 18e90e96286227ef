# Stops a plain `helm upgrade` of a release that helm-reshape has converted. Helm stores a revision before it
# applies anything, with the labels of the revision before. helm-reshape gives each one its own number.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: helm-reshape-guard
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets, configmaps]}
    objectSelector:
      matchLabels: {owner: helm, status: pending-upgrade}
      matchExpressions:
        - {key: helm-reshape/revision, operator: Exists}
  matchConditions:
    - {name: is-a-release-record, expression: "object.metadata.name.startsWith('sh.helm.release.v1.')"}
  validations:
    - expression: "object.metadata.labels['helm-reshape/revision'] == object.metadata.labels['version']"
      reason: Forbidden
      message: >-
        a plain upgrade would undo what helm-reshape has changed, and may stop every pod.
        Run `helm reshape upgrade` with the same arguments.
        To go on without it, add `--labels helm-reshape/revision=null`
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: helm-reshape-guard
spec:
  policyName: helm-reshape-guard
  validationActions: [Deny]
