# For the Prometheus Operator, which must be installed first.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: wakelat
  namespace: wakelat
  labels:
    app.kubernetes.io/name: wakelat
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: wakelat
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      # The labels namespace, pod and container name the workload that waited, not this agent.
      honorLabels: true
      relabelings:
        # So that a service of the host, which has none of them, does not get the agent's.
        - action: labeldrop
          regex: namespace|pod|container
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
        - action: replace
          replacement: wakelat
          targetLabel: job
