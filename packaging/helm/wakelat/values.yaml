image:
  # Where you pushed the image of `make image`.
  repository: localhost/wakelat
  # Empty for the chart's own version.
  tag: ""
  pullPolicy: ""
  pullSecrets: []

# More flags for `wakelat serve`, such as --no-requests.
extraArgs: []

resources:
  requests:
    cpu: 50m
    memory: 192Mi
  limits:
    cpu: "1"
    # BPF maps count. This holds the agent and a `why` beside it on 512 CPUs.
    memory: 768Mi

nodeSelector:
  kubernetes.io/os: linux

tolerations:
  - operator: Exists

# A node that is full is the one that needs the agent. Empty for none.
priorityClassName: system-node-critical

# It must allow the system call bpf.
seccompProfile:
  type: RuntimeDefault

# As in the kubelet's configuration.
podLogsDir: /var/log/pods

history:
  enabled: true
  hostPath: /var/lib/wakelat
  # Such as 1G. Empty for wakelat's default, 256M.
  size: ""

# These two need the Prometheus Operator. Give them the labels by which it selects.
podMonitor:
  enabled: false
  interval: 15s
  labels: {}
alerts:
  enabled: false
  labels: {}

# A ConfigMap, for Grafana's sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# Lets the pod use the SCC `privileged`, and read the host's files under SELinux.
openshift: false
