{{- /* With the default values, this is packaging/kubernetes/daemonset.yaml, which gives the reasons. */ -}}
apiVersion: apps/v1
kind: DaemonSet
{{ include "wakelat.metadata" (list . dict) }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: wakelat
  template:
    metadata:
      labels:
        app.kubernetes.io/name: wakelat
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- if .Values.openshift }}
      serviceAccountName: wakelat
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: wakelat
          image: {{ printf "%s:%s" .Values.image.repository (default .Chart.AppVersion .Values.image.tag) | quote }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          args:
            - serve
            - --listen=:9477
            - --host-root=/host
            {{- if .Values.history.enabled }}
            - --history=/var/lib/wakelat
            {{- with .Values.history.size }}
            - {{ printf "--history-size=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: 9477
          securityContext:
            runAsUser: 0
            runAsGroup: 0
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SETUID, SETGID]
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {{ toJson .Values.seccompProfile }}
            {{- if .Values.openshift }}
            seLinuxOptions:
              type: spc_t
            {{- end }}
          resources: {{ toJson .Values.resources }}
          readinessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - name: cgroups
              mountPath: /host/sys/fs/cgroup
              readOnly: true
            - name: pods
              mountPath: /host/var/log/pods
              readOnly: true
            - name: containers
              mountPath: /host/var/log/containers
              readOnly: true
            {{- if .Values.history.enabled }}
            - name: history
              mountPath: /var/lib/wakelat
            {{- end }}
      volumes:
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        - name: pods
          hostPath:
            path: {{ quote .Values.podLogsDir }}
            type: Directory
        - name: containers
          hostPath:
            path: /var/log/containers
            type: Directory
        {{- if .Values.history.enabled }}
        - name: history
          hostPath:
            path: {{ quote .Values.history.hostPath }}
            type: DirectoryOrCreate
        {{- end }}
