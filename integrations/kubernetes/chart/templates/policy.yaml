{{- if .Values.daemonSet.enabled }}
# RBAC cannot tie a DaemonSet's pod to its node, nor a right to one field. This does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .Release.Name }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [resource.k8s.io]
        apiVersions: [v1]
        operations: [CREATE, UPDATE, DELETE]
        resources: [resourceslices]
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [nodes, pods/status]
  matchConditions:
    - name: is-the-driver
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ .Release.Name }}"
  variables:
    - name: node
      expression: request.userInfo.?extra["authentication.kubernetes.io/node-name"][0].orValue("no node")
    - name: versions
      expression: "[dyn(object), dyn(oldObject)].filter(o, o != null)"
    - name: isSlice
      expression: request.resource.resource == "resourceslices"
    - name: isNode
      expression: request.resource.resource == "nodes"
  validations:
    - message: the driver may change only what belongs to its own node
      expression: >-
        variables.versions.all(o, (variables.isNode ? o.metadata.name : o.spec.?nodeName.orValue("")) == variables.node)
    - message: the driver may change only its own slices
      expression: >-
        !variables.isSlice || variables.versions.all(o, o.spec.driver == "fpgalease.io")
    - message: the driver may change only its own labels and annotations
      expression: >-
        variables.isSlice || variables.versions.all(a, variables.versions.all(b,
          a.spec == b.spec && a.status == b.status &&
          a.metadata.?finalizers == b.metadata.?finalizers &&
          a.metadata.?ownerReferences == b.metadata.?ownerReferences &&
          a.metadata.?labels.orValue({}).all(key, key.startsWith("ip.fpgalease.io/") ||
            a.metadata.?labels[key] == b.metadata.?labels[key]) &&
          a.metadata.?annotations.orValue({}).all(key, key == "fpgalease.io/woken" ||
            a.metadata.?annotations[key] == b.metadata.?annotations[key])))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .Release.Name }}
spec:
  policyName: {{ .Release.Name }}
  validationActions: [Deny]
{{- end }}
