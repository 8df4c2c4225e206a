apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: wakelat
  namespace: wakelat
  labels:
    app.kubernetes.io/name: wakelat
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: wakelat
  template:
    metadata:
      labels:
        app.kubernetes.io/name: wakelat
    spec:
      # In a pid namespace of its own, wakelat sees only its own threads.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      # A node that is full is the one that needs the agent.
      priorityClassName: system-node-critical
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: wakelat
          image: localhost/wakelat:0.2.0
          args:
            - serve
            - --listen=:9477
            - --host-root=/host
            - --history=/var/lib/wakelat
          ports:
            - name: metrics
              containerPort: 9477
          securityContext:
            # Kubernetes gives added capabilities to root alone. Once the probes are attached,
            # wakelat gives up root, with the last two, and drops them all.
            runAsUser: 0
            runAsGroup: 0
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SETUID, SETGID]
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
          resources:
            requests:
              cpu: 50m
              memory: 192Mi
            limits:
              cpu: "1"
              # BPF maps count. This holds the agent and a `why` beside it on 512 CPUs.
              memory: 768Mi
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
            # A busy node is when the agent is wanted, so it gets a minute.
            failureThreshold: 6
          volumeMounts:
            # A cgroup's path has the pod's UID and the container's id.
            - name: cgroups
              mountPath: /host/sys/fs/cgroup
              readOnly: true
            # Only the names of their entries are read.
            - name: pods
              mountPath: /host/var/log/pods
              readOnly: true
            - name: containers
              mountPath: /host/var/log/containers
              readOnly: true
            # The one mount that is written to. It holds at most 256 MiB.
            - name: history
              mountPath: /var/lib/wakelat
      volumes:
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        - name: pods
          hostPath:
            path: /var/log/pods
            type: Directory
        - name: containers
          hostPath:
            path: /var/log/containers
            type: Directory
        - name: history
          hostPath:
            path: /var/lib/wakelat
            type: DirectoryOrCreate
