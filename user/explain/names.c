#include "explain/names.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

struct peer_text peer_name(const struct peer *peer, const struct namer *names)
{
	struct peer_text name = { "other" };
	char host[INET6_ADDRSTRLEN];
	struct in6_addr address;
	bool is_ipv4;

	if (peer->protocol == PROTOCOL_HELPER)
		return (struct peer_text){ HELPER_PEER };
	if (peer->protocol == PROTOCOL_UNIX) {
		const char *path = label_of(names, LABEL_PATH, peer->address[0]);

		snprintf(name.text, sizeof(name.text), "%s", *path ? path : "(Unix socket)");
		return name;
	}
	memcpy(&address, peer, sizeof(address));
	if (IN6_IS_ADDR_UNSPECIFIED(&address))
		return name;
	is_ipv4 = IN6_IS_ADDR_V4MAPPED(&address);
	inet_ntop(is_ipv4 ? AF_INET : AF_INET6, address.s6_addr + (is_ipv4 ? 12 : 0), host,
		  sizeof(host));
	snprintf(name.text, sizeof(name.text),
		 !peer->port ? "%s"
		 : is_ipv4   ? "%s:%u"
			     : "[%s]:%u",
		 host, peer->port);
	return name;
}

/* Looking `other` up also names its cgroup while that still exists. */
bool is_own(const struct namer *names, const struct identity *who, const struct identity *other)
{
	struct workload ours, theirs;

	if (other->pid == who->pid && other->cgroup == who->cgroup && who->pid)
		return true;
	theirs = workload_of(names, other);
	if (!other->is_selected || !who->is_selected)
		return false;
	ours = workload_of(names, who);
	if (!names->is_narrow)
		return !strncmp(ours.name, theirs.name,
				ours.name == who->process ? COMM_SIZE : SIZE_MAX / 2);
	return !strcmp(ours.unit, theirs.unit) && !strcmp(ours.namespace, theirs.namespace) &&
	       !strcmp(ours.pod, theirs.pod) && !strcmp(ours.container, theirs.container);
}

const char *place_of(const struct namer *names, const struct identity *who)
{
	struct workload workload = workload_of(names, who);
	const char *path = cgroup_of(names, who->cgroup);

	if (workload_is_service(&workload, who->process) || has_process_prefix(workload.name))
		return workload.name;
	if (path[0] == '/' && path[1] && !workload.unit[0])
		return path;
	return strncmp(who->process, who->comm, COMM_SIZE) ? who->process : "";
}
