{{- if .Values.daemonSet.enabled }}
{{- $set := .Values.daemonSet }}
{{- $paths := dict "plugin" (print .Values.host.kubeletDir "/plugins/fpgalease.io") "registry" (print .Values.host.kubeletDir "/plugins_registry") "cdi" .Values.host.cdiDir }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: fpgalease
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fpgalease
    spec:
      serviceAccountName: {{ .Release.Name }}
      # A pod with a claim cannot start or end without the driver.
      priorityClassName: system-node-critical
      # The driver runs the host's fpgalease, in the namespaces of the host's process 1.
      hostPID: true
      nodeSelector: {{ toJson $set.nodeSelector }}
      tolerations: {{ toJson $set.tolerations }}
      imagePullSecrets: {{ toJson $set.imagePullSecrets }}
      containers:
        - name: driver
          image: {{ printf "%s:%s" $set.image (default .Chart.AppVersion $set.tag) | quote }}
          args:
            - --enter-host
            - --node=$(NODE)
            - {{ print "--fpgalease=" .Values.host.fpgalease | quote }}
            - {{ print "--kubelet-dir=" .Values.host.kubeletDir | quote }}
            - {{ print "--cdi-dir=" .Values.host.cdiDir | quote }}
          env:
            - name: NODE
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          resources: {{ toJson $set.resources }}
          volumeMounts:
            {{- range $name, $path := $paths }}
            - {name: {{ $name }}, mountPath: {{ quote $path }}}
            {{- end }}
      volumes:
        {{- range $name, $path := $paths }}
        - name: {{ $name }}
          hostPath: {path: {{ quote $path }}, type: DirectoryOrCreate}
        {{- end }}
{{- end }}
