{{- if .Values.alerts.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "wakelat.metadata" (list . .Values.alerts.labels) }}
spec:
  {{- .Files.Get "files/alerts.yml" | nindent 2 }}
{{- end }}
