apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: fpgalease.io
spec:
  selectors:
    - cel:
        expression: device.driver == "fpgalease.io"
{{- range $name, $class := .Values.classes }}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: {{ $name }}.fpgalease.io
spec:
  selectors:
    - cel:
        expression: >-
          device.driver == "fpgalease.io" &&
          device.attributes["fpgalease.io"].type.lowerAscii() == {{ lower $class.type | quote }}
  {{- with $class.ip }}
  config:
    - opaque:
        driver: fpgalease.io
        parameters:
          ip: {{ quote . }}
  {{- end }}
  {{- with $class.extendedResourceName }}
  extendedResourceName: {{ quote . }}
  {{- end }}
{{- end }}
