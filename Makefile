# Builds everything under build/. V=1 shows the full commands.

VERSION := 0.1.0
B ?= build
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

CLANG ?= clang
PKG_CONFIG ?= pkg-config
BPFTOOL ?= $(or $(shell PATH="$$PATH:/usr/sbin" command -v bpftool),bpftool)
CFLAGS ?= -O2 -g

PACKAGES := libbpf libelf libdw zlib libtraceevent libtracefs json-c libmicrohttpd
PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags $(PACKAGES)))
LDLIBS ?= -Wl,--as-needed $(shell $(PKG_CONFIG) --silence-errors --libs $(PACKAGES)) -liberty -lm -pthread

WARNINGS := -Wall -Wextra -Werror
SOURCE_FLAGS := -std=c11 -D_GNU_SOURCE $(WARNINGS) -Iuser -Ibpf -Iuser/client -Itests \
	-isystem $(B)/bpf $(PACKAGE_CFLAGS) -DWAKELAT_VERSION='"$(VERSION)"' \
	-DWAKELAT_PRELOAD_PATH='"$(LIBDIR)/wakelat/libwakelat-preload.so"'
COMPILE = $(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP

BPF_ARCH := $(if $(findstring aarch64,$(shell $(CC) -dumpmachine)),arm64,x86)
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g $(WARNINGS) -Wno-unused-parameter \
	-D__TARGET_ARCH_$(BPF_ARCH) -Ibpf -Ivmlinux

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

ifeq ($(V),1)
Q :=
say = @mkdir -p $(@D)
else
Q := @
say = @mkdir -p $(@D); printf '  %-6s %s\n' $(1) $@
endif

objects = $(patsubst %.c,$(B)/%.o,$(1))

CLIENT_SOURCES := $(wildcard user/client/*.c)
PRELOAD_SOURCES := $(wildcard user/client/preload/*.c)
CORE_SOURCES := $(wildcard user/*/*.c)
SKELETONS := $(patsubst bpf/%.bpf.c,$(B)/bpf/%.skel.h,$(wildcard bpf/*.bpf.c))
TEST_BPF := $(patsubst tests/programs/%.c,$(B)/tests/%.o,$(wildcard tests/programs/*.bpf.c))
BENCH_BPF := $(patsubst tools/bench/%.c,$(B)/bench/%.o,$(wildcard tools/bench/*.bpf.c))
TEST_PROGRAMS := $(patsubst tests/programs/%.c,$(B)/tests/%,$(filter-out %.bpf.c,$(wildcard tests/programs/*.c)))
BENCH_PROGRAMS := $(patsubst tools/bench/%.c,$(B)/bench/%,$(filter-out %.bpf.c,$(wildcard tools/bench/*.c)))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(B)/unit/%,$(wildcard tests/unit/*_test.c))
FUZZERS := $(patsubst tests/fuzz/%.c,$(B)/fuzz/%,$(wildcard tests/fuzz/*_fuzz.c))
EXAMPLES := $(patsubst %.c,$(B)/%,$(wildcard examples/*.c))
MAN_PAGES := $(patsubst docs/man/%.scd,$(B)/man/%,$(wildcard docs/man/*.scd))
LIBRARIES := $(if $(wildcard user/client/libwakelat.map),$(B)/libwakelat.so $(B)/libwakelat.a) \
	$(if $(PRELOAD_SOURCES),$(B)/libwakelat-preload.so)

.PHONY: all skeletons test-programs unit-tests sanitized fuzzers man test bench lint format clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(B)/wakelat $(LIBRARIES) $(EXAMPLES)
skeletons: $(SKELETONS)
test-programs: $(TEST_PROGRAMS) $(TEST_BPF)
unit-tests: $(UNIT_TESTS)
fuzzers: $(FUZZERS)
man: $(MAN_PAGES)

# The unit tests and the fuzzers, built by clang under ASan and UBSan in $(B)/sanitized.
sanitized:
	$(Q)$(MAKE) --no-print-directory B=$(B)/sanitized CC=$(CLANG) \
		CFLAGS='-O1 -g $(SANITIZE) -fsanitize=fuzzer-no-link' unit-tests fuzzers

test: all test-programs unit-tests sanitized man
	$(Q)tools/run-tests

bench: all test-programs $(BENCH_PROGRAMS) $(BENCH_BPF)
	$(Q)for script in $(or $(BENCH:%=tools/bench/%.sh),$(wildcard tools/bench/*.sh)); do \
		$$script || exit; done

lint: skeletons
	$(Q)tools/lint

format:
	$(Q)tools/lint --fix

clean:
	rm -rf $(B)

print-%:
	@: $(info $($*))

# BPF: source, object, object without DWARF, skeleton.

define compile_bpf
	$(call say,BPF)
	$(Q)$(CLANG) $(BPF_FLAGS) -MMD -MP -c $< -o $@
endef

$(B)/bpf/%.bpf.o: bpf/%.bpf.c
	$(compile_bpf)
$(B)/tests/%.bpf.o: tests/programs/%.bpf.c
	$(compile_bpf)
$(B)/bench/%.bpf.o: tools/bench/%.bpf.c
	$(compile_bpf)

$(B)/bpf/%.skel.h: $(B)/bpf/%.bpf.o
	$(call say,SKEL)
	$(Q)$(BPFTOOL) gen object $(B)/bpf/$*.linked.o $<
	$(Q)$(BPFTOOL) gen skeleton $(B)/bpf/$*.linked.o name $*_bpf > $@

# The tool.

$(B)/%.o: %.c | $(SKELETONS)
	$(call say,CC)
	$(Q)$(COMPILE) -Wa,-Iuser $(OBJECT_FLAGS) -c $< -o $@

$(call objects,$(wildcard user/report/*.c)): $(wildcard user/report/*.html user/report/*.css user/report/*.js)

define archive
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^
endef

define link
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(1) -o $@
endef

$(B)/core.a: $(call objects,$(CORE_SOURCES))
	$(archive)

$(B)/wakelat: $(B)/user/main.o $(call objects,$(wildcard user/cmd/*.c)) $(B)/core.a
	$(call link,$(LDLIBS))

# The client library and its preload shim.

$(B)/user/client/%.o: OBJECT_FLAGS := -fPIC

$(B)/libwakelat.a: $(call objects,$(CLIENT_SOURCES))
	$(archive)

$(B)/libwakelat.so.1: $(call objects,$(CLIENT_SOURCES)) user/client/libwakelat.map
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F) -Wl,-z,defs -Wl,-z,nodelete \
		-Wl,--version-script=$(filter %.map,$^) $(filter %.o,$^) -o $@

$(B)/libwakelat.so: $(B)/libwakelat.so.1
	$(Q)ln -sf $(<F) $@

$(B)/libwakelat-preload.so: $(call objects,$(PRELOAD_SOURCES)) $(B)/libwakelat.a user/client/preload/preload.map
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs -Wl,-z,nodelete \
		-Wl,--version-script=$(filter %.map,$^) $(filter-out %.map,$^) -o $@

$(EXAMPLES): $(B)/examples/%: $(B)/examples/%.o $(B)/libwakelat.a
	$(call link,-pthread)

# Tests, benchmarks and man pages.

$(UNIT_TESTS): $(B)/unit/%: $(B)/tests/unit/%.o $(B)/core.a
	$(call link,-lcmocka $(LDLIBS))

$(FUZZERS): $(B)/fuzz/%: $(B)/tests/fuzz/%.o $(B)/core.a
	$(call link,-fsanitize=fuzzer $(LDLIBS))

$(TEST_PROGRAMS): $(B)/tests/%: $(B)/tests/programs/%.o $(B)/core.a
	$(call link,$(LDLIBS))

$(BENCH_PROGRAMS): $(B)/bench/%: $(B)/tools/bench/%.o $(B)/core.a
	$(call link,$(LDLIBS))

$(B)/man/%: docs/man/%.scd
	$(call say,MAN)
	$(Q)scdoc < $< > $@

-include $(shell find $(B) -name '*.d' -not -path '$(B)/sanitized/*' -not -path '$(B)/vm/*' 2>/dev/null)
