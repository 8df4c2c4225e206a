/* What the files that implement image.h share. */
#pragma once

#include "base/vector.h"
#include "symbols/elf_file.h"
#include "symbols/image.h"

struct image {
	struct elf_file main;
	struct elf_file debug;
	VECTOR(GElf_Phdr) segments;
	VECTOR(struct image_function) functions;
	bool functions_read;
	Elf *whole; /* the main file once more, all in memory */
	Dwarf_CFI *eh_frame;
	bool eh_frame_tried;
};
