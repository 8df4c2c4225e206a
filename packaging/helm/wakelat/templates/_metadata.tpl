{{- /* Takes a list: the chart's context, and more labels. */ -}}
{{- define "wakelat.metadata" -}}
metadata:
  name: wakelat
  namespace: {{ (first .).Release.Namespace }}
  labels:
    app.kubernetes.io/name: wakelat
    {{- with last . }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
