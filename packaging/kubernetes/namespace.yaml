apiVersion: v1
kind: Namespace
metadata:
  name: wakelat
  labels:
    # The stricter levels refuse hostPID, host paths and CAP_BPF. The pod itself is not privileged.
    pod-security.kubernetes.io/enforce: privileged
