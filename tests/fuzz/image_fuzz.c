/* Any bytes as a traced program's ELF file: its symbols, dynamic section and unwind rules. */
#include <elf.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "symbols/files.h"
#include "symbols/image.h"
#include "symbols/unwind.h"

#define FUNCTIONS_TRIED 16

static Dwarf_Frame *rules_at(uint64_t address, void *image)
{
	return image_frame_rules(image, address);
}

static void count_slot(uint64_t address __attribute__((unused)), void *count)
{
	++*(size_t *)count;
}

/* The file doubles as the stack. */
static void unwind_from(struct image *image, uint64_t address, const uint8_t *data, size_t size)
{
	struct stack_head head = { .user_base = 0x1000, .user_size = size };
	struct unwound unwound;

	for (int i = 0; i < STACK_REGISTERS; i++)
		head.registers[i] = head.user_base + 8 * i;
	head.registers[STACK_PC] = address;
	unwind(
		&(struct unwind_input){
			.head = &head, .copy = data, .rules_at = rules_at, .context = image },
		&unwound);
	if (!unwound.depth || unwound.frames[0].address != address)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct image_function *functions;
	int fd = memfd_create("image", MFD_CLOEXEC);
	struct nearest nearest;
	struct image *image;
	size_t slots = 0;

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	if (image_open(fd, OWN_ROOT, &image))
		return 0;

	size_t count = image_functions(image, &functions);

	for (size_t i = 0; i < MIN(count, FUNCTIONS_TRIED); i++) {
		uint64_t address = functions[i].address + functions[i].size / 2;
		const struct image_function *found = image_function_at(image, address);

		if (found && found->address > address)
			abort();
		image_is_plt(image, address);
		unwind_from(image, address, data, size);
	}
	nearest_init(&nearest, "plugin_stop");
	image_offer_functions(image, &nearest);
	image_dynamic_string(image, DT_NEEDED, 0);
	image_visit_slots(image, "time", 0x1000, count_slot, &slots);
	image_free(image);
	return 0;
}
