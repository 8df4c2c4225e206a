#include "sys/workload_paths.h"

#include <stdio.h>

#include "base/array.h"
#include "base/text.h"
#include "select_abi.h"
#include "sys/workloads.h"
#include "unit/unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define NODE "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define UID "6f1e2d3c-aaaa-4bbb-8ccc-0123456789ab"
#define SLICE_UID "6f1e2d3c_aaaa_4bbb_8ccc_0123456789ab"
#define POD_SLICE "kubepods-burstable-pod" SLICE_UID ".slice"
#define SLICES "/kubepods.slice/kubepods-burstable.slice/" POD_SLICE
#define MANAGER "/user.slice/user-1000.slice/user@1000.service"

TEST(a_path_gives_its_owners)
{
	/* NOLINTBEGIN(bugprone-suspicious-missing-comma): paths are pasted together */
	static const char *const cases[][5] = {
		/* path, unit, service, pod, container */
		{ "/", "", "", "", "" },
		{ "/system.slice", "", "", "", "" },
		{ "/system.slice/nginx.service", "nginx.service", "nginx.service", "", "" },
		{ "/system.slice/a.service/payload/x", "a.service", "a.service", "", "" },
		{ "/system.slice/_cpu.service", "cpu.service", "cpu.service", "", "" },
		{ "/system.slice/system-pg.slice/pg@15-main.service", "pg@15-main.service",
		  "pg@15-main.service", "", "" },
		{ "/user.slice/user-1000.slice/session-3.scope", "session-3.scope", "", "", "" },
		{ MANAGER "/app.slice/b.service", "user@1000.service/b.service",
		  "user@1000.service/b.service", "", "" },
		{ MANAGER "/app.slice/vte-spawn-1.scope", "user@1000.service/vte-spawn-1.scope", "",
		  "", "" },
		{ "/docker/" ID, "", "", "", ID },
		{ "/system.slice/docker-" ID ".scope", "docker-" ID ".scope", "", "", ID },
		{ "/machine.slice/libpod-" ID ".scope/container", "libpod-" ID ".scope", "", "",
		  ID },
		{ "/libpod_parent/libpod-" ID, "", "", "", ID },
		{ "/system.slice/c.service/libpod-payload-" ID, "c.service", "c.service", "", ID },
		{ "/kubepods/pod" UID "/" ID, "", "", UID, ID },
		{ "/kubepods/besteffort/pod" UID "/crio-" ID, "", "", UID, ID },
		{ "/kubepods/burstable/pod" UID, "", "", UID, "" },
		{ SLICES "/cri-containerd-" ID ".scope", "cri-containerd-" ID ".scope", "", UID,
		  ID },
		{ SLICES "/crio-conmon-" ID ".scope", "crio-conmon-" ID ".scope", "", UID, "" },
		{ "/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID,
		  "containerd.service", "containerd.service", UID, ID },
		{ "/docker/" NODE "/kubelet/kubepods/pod" UID "/" ID, "", "", UID, ID },
		{ "/docker/" NODE "/kubelet/kubepods/pod" UID, "", "", UID, "" },
		{ "/podcasts/a" ID, "", "", "", "" },
	};
	/* NOLINTEND(bugprone-suspicious-missing-comma) */

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cgroup_owners owners;

		cgroup_path_owners(cases[i][0], SIZE_MAX, &owners);
		assert_string_equal(owners.unit, cases[i][1]);
		assert_string_equal(owners.service, cases[i][2]);
		assert_string_equal(owners.pod_uid, cases[i][3]);
		assert_string_equal(owners.container_id, cases[i][4]);
	}
}

#define TASK "0123456789abcdef0123456789abcdef"
#define ALLOCATION "5456bd7a-9fc0-c0dd-6131-cbee77f57577"

/* Makes the path's cgroups one by one. Those after the first `roots` are a user's. */
static struct workload workload_at(struct workloads *workloads, const char *path, int roots)
{
	static uint64_t id = UINT64_C(1) << 50;
	uint64_t parent = CGROUP_ROOT_ID;

	for (const char *end = path; *end; parent = id, roots--) {
		char above[PATH_MAX];

		end = strchrnul(end + 1, '/');
		snprintf(above, sizeof(above), "%.*s", (int)(end - path), path);
		cgroup_names_add(workloads_cgroups(workloads), ++id, parent, above, roots <= 0);
	}
	return workloads_find(workloads, id, "sh");
}

TEST(each_runtime_gives_the_name_that_its_operator_uses)
{
	/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
	static const char *const cases[][3] = {
		/* path, workload, container */
		{ "/machine.slice/machine-qemu\\x2d12\\x2dweb\\x2d1.scope/libvirt/vcpu0",
		  "qemu:web-1", "web-1" },
		{ "/machine/qemu-3-db.libvirt-qemu/emulator", "qemu:db", "db" },
		{ "/qemu.slice/100.scope", "qemu:100", "100" },
		{ "/machine.slice/machine-lxc\\x2d4711\\x2dold.scope", "lxc:old", "old" },
		{ "/lxc.payload.one/init.scope", "lxc:one", "one" },
		{ "/lxc.payload.one/system.slice/files.service", "lxc:one/files.service", "one" },
		{ "/lxc.payload.one/system.slice/docker-" ID ".scope", "lxc:one/0123456789ab",
		  "lxc:one/0123456789ab" },
		{ "/lxc.payload.one/lxc.payload.two", "lxc:one/lxc:two", "lxc:one/lxc:two" },
		{ "/lxc.payload.one" MANAGER "/init.scope", "lxc:one", "one" },
		{ "/system.slice/web.service/libpod-payload-" ID "/system.slice/nginx.service",
		  "web.service", "" },
		{ "/system.slice/docker-" ID ".scope" MANAGER "/a.service", "0123456789ab",
		  "0123456789ab" },
		{ "/lxc.monitor.one", "sh", "" },
		{ "/lxc/101/ns/system.slice/pg.service", "lxc:101/pg.service", "101" },
		{ "/machine.slice/systemd-nspawn@deb.service/payload/init.scope", "nspawn:deb",
		  "deb" },
		{ "/machine.slice/machine-deb.scope/payload", "machine:deb", "deb" },
		{ "/machine.slice/libpod-" ID ".scope/container", "0123456789ab", "0123456789ab" },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "sh", "" },
		{ "/system.slice/web.service/libpod-payload-" ID, "web.service", "" },
		{ "/ecs/" TASK "/" TASK "-987654321", "ecs:" TASK "-987654321", TASK "-987654321" },
		{ "/ecs/" TASK "/" NODE, "ecs:" TASK "/ffffffffffff", TASK "/ffffffffffff" },
		{ "/ecstasks.slice/ecstasks-" TASK ".slice/docker-" NODE ".scope",
		  "ecs:" TASK "/ffffffffffff", TASK "/ffffffffffff" },
		{ "/nomad.slice/share.slice/" ALLOCATION ".api.v2.scope", "nomad:5456bd7a.api.v2",
		  "5456bd7a.api.v2" },
		{ "/nomad/" ALLOCATION ".api", "nomad:5456bd7a.api", "5456bd7a.api" },
		{ "/system.slice/slurmstepd.scope/job_17/step_0/user/task_0", "slurm:17", "17" },
		{ "/slurm_n1/uid_1000/job_18/step_batch", "slurm:18", "18" },
		{ MANAGER "/app.slice/nginx.service", "user@1000.service/nginx.service", "" },
		{ MANAGER "/user.slice/libpod-" ID ".scope", "user@1000.service/0123456789ab",
		  "user@1000.service/0123456789ab" },
		{ MANAGER "/app.slice/vte-spawn-1.scope", "sh", "" },
	};
	/* NOLINTEND(bugprone-suspicious-missing-comma) */
	struct workloads *workloads = workloads_new("/nonexistent");

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct workload workload = workload_at(workloads, cases[i][0], INT_MAX);

		assert_string_equal(workload.name, cases[i][1]);
		assert_string_equal(workload.container, cases[i][2]);
		assert_int_equal(workload_is_service(&workload, "sh"),
				 !!strcmp(workload.name, "sh"));
		assert_int_equal(workload_form(workload.name) != FORM_OF_PROCESS,
				 !!strcmp(workload.name, "sh"));
	}
	workloads_free(workloads);
}

TEST(what_a_user_makes_is_part_of_the_cgroup_that_was_delegated)
{
	struct workloads *workloads = workloads_new("/nonexistent");

	assert_string_equal(workload_at(workloads, "/ci.service/x/nginx.service", 1).name,
			    "ci.service");
	assert_string_equal(workload_at(workloads, "/ci.service/docker-" ID ".scope", 1).container,
			    "");
	assert_string_equal(workload_at(workloads, "/mine/lxc.payload.one", 1).name, "sh");
	assert_string_equal(workload_at(workloads, "/lxc.payload.one/a.service", 1).name,
			    "lxc:one/a.service");
	workloads_free(workloads);
}

TEST(a_process_cannot_borrow_a_name_and_kernel_threads_fold)
{
	static const char *const cases[][2] = {
		{ "nginx", "nginx" },
		{ "tmux: server", "tmux: server" },
		{ "nginx.service", "process:nginx.service" },
		{ "shop/web/app", "process:shop/web/app" },
		{ "0123456789ab", "process:0123456789ab" },
		{ "lxc:one", "process:lxc:one" },
		{ "other", "process:other" },
		{ "process:x", "process:process:x" },
		{ "a.service/1", "process:a.service" },
		{ "migration", "process:migration" },
		{ "migration/12", "migration" },
		{ "kworker/3:1H", "kworker" },
		{ "kworker/R-mm_pe", "kworker" },
		{ "irq/24-eth0", "irq/24-eth0" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct bare_name name = bare_workload_name(cases[i][0], true);

		assert_string_equal(name.text, cases[i][1]);
		assert_false(workload_is_service(&(struct workload){ name.text, .container = "" },
						 cases[i][0]));
	}
	assert_string_equal(bare_workload_name("worker/1", false).text, "worker/1");
}

TEST(a_printed_name_is_read_back_and_systemds_spelling_stays)
{
	static const char *const cases[][2] = {
		{ "a\\x5cx2db", "a\\x2db" },  { "a\\x2db", "a\\x2db" },
		{ "p\\x0a\\xff", "p\n\xff" }, { "\\xc3\\xa9", "\\xc3\\xa9" },
		{ "a\\x00b", "a\\x00b" },     { "a\\", "a\\" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char text[32];

		snprintf(text, sizeof(text), "%s", cases[i][0]);
		text_unescape(text);
		assert_string_equal(text, cases[i][1]);
	}
}

TEST(the_names_of_logs_give_pods_and_containers)
{
	struct log_name name;

	assert_true(pod_log_parse("kube-system_dns-5d7.x_" UID, &name));
	assert_string_equal(name.namespace, "kube-system");
	assert_string_equal(name.pod, "dns-5d7.x");
	assert_string_equal(name.id, UID);
	assert_true(container_log_parse("web-0_shop_side-car-" ID ".log", &name));
	assert_string_equal(name.namespace, "shop");
	assert_string_equal(name.pod, "web-0");
	assert_string_equal(name.container, "side-car");
	assert_string_equal(name.id, ID);
}

TEST(other_entries_are_no_names)
{
	/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
	static const char *const others[] = {
		".", "a_b", "__", "a__" ID ".log", "a_b_" ID ID, "a_b_c-" ID ".log.1234",
	};
	/* NOLINTEND(bugprone-suspicious-missing-comma) */
	struct log_name name;

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		assert_false(pod_log_parse(others[i], &name));
		assert_false(container_log_parse(others[i], &name));
	}
	assert_false(container_log_parse("a_b_" ID ".log", &name));
	assert_false(container_log_parse("a_b_-" ID ".log", &name));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_gives_its_owners),
		cmocka_unit_test(each_runtime_gives_the_name_that_its_operator_uses),
		cmocka_unit_test(what_a_user_makes_is_part_of_the_cgroup_that_was_delegated),
		cmocka_unit_test(a_process_cannot_borrow_a_name_and_kernel_threads_fold),
		cmocka_unit_test(a_printed_name_is_read_back_and_systemds_spelling_stays),
		cmocka_unit_test(the_names_of_logs_give_pods_and_containers),
		cmocka_unit_test(other_entries_are_no_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
