{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "wakelat.metadata" (list . .Values.dashboard.labels) }}
data:
  wakelat.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
