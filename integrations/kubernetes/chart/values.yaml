# Each entry becomes the DeviceClass NAME.fpgalease.io. The class fpgalease.io, for a board of any
# type, is always there.
classes: {}
#  mcp:
#    type: MCP                                 # a [type.NAME] of node-resource.ini
#    ip: GEMM                                  # optional: loaded unless the claim names another
#    extendedResourceName: example.com/fpga    # optional: serves pods that ask for this in `limits`

daemonSet:
  # false where the driver runs as a service of the host
  enabled: true
  image: localhost/fpgalease-kubernetes
  # By default the chart's appVersion
  tag: ""
  imagePullSecrets: []
  nodeSelector:
    kubernetes.io/os: linux
  tolerations:
    - operator: Exists
  resources:
    requests: {cpu: 10m, memory: 64Mi}

# Paths on the nodes
host:
  fpgalease: /usr/bin/fpgalease
  kubeletDir: /var/lib/kubelet
  cdiDir: /run/cdi
