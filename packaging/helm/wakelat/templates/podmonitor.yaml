{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "wakelat.metadata" (list . .Values.podMonitor.labels) }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: wakelat
  podMetricsEndpoints:
    - port: metrics
      interval: {{ quote .Values.podMonitor.interval }}
      honorLabels: true
      relabelings:
        - action: labeldrop
          regex: namespace|pod|container
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
        - action: replace
          replacement: wakelat
          targetLabel: job
{{- end }}
