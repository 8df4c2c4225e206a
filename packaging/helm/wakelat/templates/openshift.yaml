{{- if .Values.openshift }}
apiVersion: v1
kind: ServiceAccount
{{ include "wakelat.metadata" (list . dict) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "wakelat.metadata" (list . dict) }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:openshift:scc:privileged
subjects:
  - kind: ServiceAccount
    name: wakelat
    namespace: {{ .Release.Namespace }}
{{- end }}
