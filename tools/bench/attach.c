/* attach OBJECT: attaches a BPF object's programs, says so, and waits to be killed. */
#include <bpf/libbpf.h>

#include "programs/common.h"

int main(int argc, char **argv)
{
	struct bpf_object *object = argc == 2 ? bpf_object__open(argv[1]) : NULL;
	struct bpf_program *program;

	must(object && !bpf_object__load(object), "usage: attach OBJECT");
	bpf_object__for_each_program (program, object)
		must(bpf_program__attach(program), "attach");
	say("Tracing");
	return pause();
}
