#include "sys/workload_paths.h"

#include "base/array.h"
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
		{ MANAGER "/app.slice/b.service", "b.service", "b.service", "", "" },
		{ MANAGER "/app.slice/vte-spawn-1.scope", "vte-spawn-1.scope", "", "", "" },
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

		cgroup_path_owners(cases[i][0], &owners);
		assert_string_equal(owners.unit, cases[i][1]);
		assert_string_equal(owners.service, cases[i][2]);
		assert_string_equal(owners.pod_uid, cases[i][3]);
		assert_string_equal(owners.container_id, cases[i][4]);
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
		cmocka_unit_test(the_names_of_logs_give_pods_and_containers),
		cmocka_unit_test(other_entries_are_no_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
