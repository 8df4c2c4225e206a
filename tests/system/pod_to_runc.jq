# Turns a pod's spec into runc's config.json, as the kubelet and containerd would on a node with cgroup v2,
# but with no seccomp or AppArmor profile. It refuses a field that it does not know, so that the manifest
# cannot gain a right that the test lacks. $image has the image's defaults, and $node stands for the node's /var.

def only($known): (keys - $known) as $rest | if $rest == [] then . else error("cannot translate \($rest)") end;
def mebibytes: rtrimstr("Mi") | tonumber * 1048576;
def cores: if endswith("m") then rtrimstr("m") | tonumber / 1000 else tonumber end;

only(["hostPID", "containers", "volumes", "automountServiceAccountToken", "enableServiceLinks", "nodeSelector",
  "tolerations", "priorityClassName"]) as $pod
| (.containers[0] | only(["name", "image", "args", "ports", "securityContext", "resources", "readinessProbe",
  "livenessProbe", "volumeMounts"])) as $container
| ($container.securityContext | only(["runAsUser", "runAsGroup", "capabilities", "privileged",
  "allowPrivilegeEscalation", "readOnlyRootFilesystem", "seccompProfile"])) as $security
| if $security.privileged or $security.capabilities.drop != ["ALL"] then error("it must not be privileged") else . end
| ($security.capabilities.add | map("CAP_" + .)) as $capabilities
| {
  ociVersion: "1.0.2",
  root: {path: "rootfs", readonly: $security.readOnlyRootFilesystem},
  process: {
    args: ($image[0].process.args[:1] + $container.args),
    env: $image[0].process.env,
    cwd: "/",
    user: {uid: $security.runAsUser, gid: $security.runAsGroup},
    capabilities: {bounding: $capabilities, effective: $capabilities, permitted: $capabilities},
    noNewPrivileges: ($security.allowPrivilegeEscalation == false)
  },
  mounts: [
    {destination: "/proc", type: "proc", source: "proc", options: ["nosuid", "noexec", "nodev"]},
    {destination: "/dev", type: "tmpfs", source: "tmpfs", options: ["nosuid", "mode=755"]},
    {destination: "/dev/pts", type: "devpts", source: "devpts", options: ["nosuid", "noexec", "newinstance", "ptmxmode=0666"]},
    {destination: "/sys", type: "sysfs", source: "sysfs", options: ["nosuid", "noexec", "nodev", "ro"]},
    {destination: "/sys/fs/cgroup", type: "cgroup", source: "cgroup", options: ["nosuid", "noexec", "nodev", "ro"]},
    ($container.volumeMounts[] | .name as $name | {
      destination: .mountPath,
      source: ($pod.volumes[] | select(.name == $name).hostPath.path | if startswith("/var/") then $node + . else . end),
      options: ["rbind", "rprivate", if .readOnly then "ro" else "rw" end]
    })
  ],
  linux: {
    cgroupsPath: $cgroup,
    namespaces: [{type: ("mount", "uts", "ipc", "network", "cgroup", if $pod.hostPID then empty else "pid" end)}],
    maskedPaths: ["/proc/acpi", "/proc/kcore", "/proc/keys", "/proc/latency_stats", "/proc/timer_list",
      "/proc/sched_debug", "/proc/interrupts", "/sys/firmware"],
    readonlyPaths: ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"],
    resources: ($container.resources | {
      memory: {limit: (.limits.memory | mebibytes)},
      cpu: {shares: (.requests.cpu | cores * 1024 | floor), period: 100000, quota: (.limits.cpu | cores * 100000)}
    })
  }
}
