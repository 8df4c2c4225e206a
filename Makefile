# Builds everything under build/. V=1 shows the full commands.

VERSION := 0.2.0
B ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system

CLANG ?= clang
PKG_CONFIG ?= pkg-config
BPFTOOL ?= $(or $(shell PATH="$$PATH:/usr/sbin" command -v bpftool),bpftool)
CFLAGS ?= -O2 -g

PACKAGES := libbpf libelf libdw zlib libmicrohttpd ncursesw libprotobuf-c
PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags $(PACKAGES)))
# Debian keeps libiberty's headers in a folder; Fedora does not.
PACKAGE_CFLAGS += -idirafter $(PKG_CONFIG_SYSROOT_DIR)/usr/include/libiberty
LDLIBS ?= -Wl,--as-needed $(shell $(PKG_CONFIG) --silence-errors --libs $(PACKAGES)) -liberty -lm -pthread

# A newer compiler's new warning must not stop a user's build. CI sets WERROR=1.
WARNINGS := -Wall -Wextra$(if $(WERROR), -Werror)
BPF_FOLDERS := $(patsubst %/,%,$(wildcard bpf/*/))
SOURCE_FLAGS := -std=c11 -D_GNU_SOURCE $(WARNINGS) -iquote user -Ibpf $(BPF_FOLDERS:%=-I%) -Iuser/client -Itests \
	-isystem $(B)/bpf -isystem $(B)/proto $(PACKAGE_CFLAGS) -DWAKELAT_VERSION='"$(VERSION)"' \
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
CORE_SOURCES := $(wildcard user/*/*.c user/cmd/*/*.c user/cmd/hist/*/*.c)
SKELETONS := $(patsubst %.bpf.c,$(B)/bpf/%.skel.h,$(notdir $(wildcard bpf/*/*.bpf.c)))
PROTO_HEADERS := $(patsubst user/trace/%.proto,$(B)/proto/%.pb-c.h,$(wildcard user/trace/*.proto))
TEST_BPF := $(patsubst tests/programs/%.c,$(B)/tests/%.o,$(wildcard tests/programs/*.bpf.c))
BENCH_BPF := $(patsubst tools/bench/%.c,$(B)/bench/%.o,$(wildcard tools/bench/*.bpf.c))
TEST_PROGRAMS := $(patsubst tests/programs/%.c,$(B)/tests/%,$(filter-out %.bpf.c,$(wildcard tests/programs/*.c)))
BENCH_PROGRAMS := $(patsubst tools/bench/%.c,$(B)/bench/%,$(filter-out %.bpf.c,$(wildcard tools/bench/*.c)))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(B)/unit/%,$(wildcard tests/unit/*_test.c))
FUZZERS := $(patsubst tests/fuzz/%.c,$(B)/fuzz/%,$(wildcard tests/fuzz/*_fuzz.c))
EXAMPLES := $(patsubst %.c,$(B)/%,$(wildcard examples/*.c))
MAN_PAGES := $(patsubst docs/man/%.scd,$(B)/man/%,$(wildcard docs/man/*.scd))
UNITS := $(patsubst packaging/systemd/%.in,$(B)/%,$(wildcard packaging/systemd/*.service.in))
LIBRARIES := $(B)/libwakelat.so $(B)/libwakelat.a $(B)/libwakelat-preload.so

.PHONY: all skeletons test-programs unit-tests sanitized fuzzers man test bench lint format clean
.PHONY: test-long test-soak test-shim test-vm test-rt-vm test-arm64 test-arm64-vm test-debian install uninstall deb static image FORCE
.DELETE_ON_ERROR:
.SECONDARY:

all: $(B)/wakelat $(LIBRARIES) $(EXAMPLES) $(B)/wakelat.pc $(UNITS)
skeletons: $(SKELETONS) $(PROTO_HEADERS)
test-programs: $(TEST_PROGRAMS) $(TEST_BPF)
unit-tests: $(UNIT_TESTS)
fuzzers: $(FUZZERS)
man: $(MAN_PAGES)
static: $(B)/static/wakelat
image: $(B)/wakelat-image.tar

# The unit tests and the fuzzers, built by clang under ASan and UBSan in $(B)/sanitized. Optimising
# would double the time of that build, so it is done only where the tests spend theirs.
sanitized:
	$(Q)$(MAKE) --no-print-directory B=$(B)/sanitized CC=$(CLANG) \
		CFLAGS='-O0 -gline-tables-only $(SANITIZE) -fsanitize=fuzzer-no-link' HOT_FLAGS=-O1 \
		UNFUZZED_FLAGS=-fno-sanitize=fuzzer-no-link unit-tests fuzzers

# The fuzzers' instrumentation would only slow the statistics down.
SIMULATIONS := $(patsubst %,$(B)/tests/unit/%_test.o,estimate idle_poll slow_loop)
$(B)/user/base/%.o $(B)/user/fastpath/%.o: OBJECT_FLAGS += $(HOT_FLAGS)
$(SIMULATIONS): OBJECT_FLAGS += $(HOT_FLAGS)
$(SIMULATIONS) $(patsubst %,$(B)/user/fastpath/%.o,estimate gain slow_loop totals window): OBJECT_FLAGS += $(UNFUZZED_FLAGS)

test: all test-programs unit-tests man image
	$(Q)tools/run-tests

test-long: all test-programs image
	$(Q)tools/run-tests long

test-soak: all test-programs
	$(Q)tests/incidents/soak

test-vm: all test-programs image
	$(Q)tools/test-vm

# What PREEMPT_RT changes: who wakes a thread, and when it is preempted.
test-rt-vm: all test-programs
	$(Q)tools/test-vm --kernel 6.1-rt $(patsubst %,tests/system/%.bats,causes exact select)

test-arm64:
	$(Q)MAKE='$(MAKE)' tools/test-arm64 $(B)/arm64

# What depends on the architecture: the probes, their memory order, stacks and the shim.
test-arm64-vm: test-arm64
	$(Q)tools/test-vm --kernel arm64 \
		$(patsubst %,tests/system/%.bats,callers exact causes govern_faults govern_preload hist)

# Real programs and their own suites, under a forced spin.
test-shim: all test-programs
	$(Q)bats --timing tests/shim

test-debian:
	$(Q)tools/test-debian $(RELEASES)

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

vpath %.bpf.c $(BPF_FOLDERS)
$(B)/bpf/%.bpf.o: %.bpf.c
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

$(B)/proto/%.pb-c.c $(B)/proto/%.pb-c.h: user/trace/%.proto
	$(call say,PROTO)
	$(Q)protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(B)/proto/%.pb-c.o: $(B)/proto/%.pb-c.c
	$(call say,CC)
	$(Q)$(COMPILE) -c $< -o $@

$(B)/%.o: %.c | $(SKELETONS) $(PROTO_HEADERS)
	$(call say,CC)
	$(Q)$(COMPILE) -Wa,-Iuser $(OBJECT_FLAGS) -c $< -o $@

$(call objects,$(wildcard user/cmd/report/*.c)): $(wildcard user/cmd/report/*.html user/cmd/report/*.css user/cmd/report/*.js)

define archive
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^
endef

define link
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(1) -o $@
endef

$(B)/core.a: $(call objects,$(CORE_SOURCES)) $(PROTO_HEADERS:.h=.o)
	$(archive)

$(B)/wakelat: $(B)/user/main.o $(B)/core.a
	$(call link,$(LDLIBS))

# libmicrohttpd without GnuTLS, which cannot be linked statically: see packaging/static/no_tls.c.
STATIC_LIBS = $(shell $(PKG_CONFIG) --static --libs $(filter-out libmicrohttpd,$(PACKAGES))) -lmicrohttpd -liberty -lm
TLS_CALLS = $(shell nm -uj --quiet $$($(CC) -print-file-name=libmicrohttpd.a) | grep ^gnutls_ | sort -u)
NO_TLS = $(patsubst %,-Xlinker --defsym=%=no_tls,$(filter-out gnutls_global_%,$(TLS_CALLS)))

$(B)/static/wakelat: $(B)/user/main.o $(B)/packaging/static/no_tls.o $(B)/core.a
	$(call link,-static -s $(STATIC_LIBS) $(NO_TLS))

$(B)/wakelat-image.tar: $(B)/static/wakelat packaging/image/build
	$(call say,IMAGE)
	$(Q)packaging/image/build $< $(VERSION) $@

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

# cmocka 2 deprecates assert_in_range(), and cmocka 1 lacks its successors.
$(B)/tests/unit/%.o: OBJECT_FLAGS := -DCMOCKA_DISABLE_DEPRECATION_WARNINGS

$(UNIT_TESTS): $(B)/unit/%: $(B)/tests/unit/%.o $(B)/core.a
	$(call link,-lcmocka $(LDLIBS))

$(FUZZERS): $(B)/fuzz/%: $(B)/tests/fuzz/%.o $(B)/core.a
	$(call link,-fsanitize=fuzzer $(LDLIBS))

$(B)/tests/facts: private override LDFLAGS += -Wl,--wrap=socket_hooks_need_pause
$(TEST_PROGRAMS): $(B)/tests/%: $(B)/tests/programs/%.o $(B)/core.a
	$(call link,$(LDLIBS))

$(BENCH_PROGRAMS): $(B)/bench/%: $(B)/tools/bench/%.o $(B)/core.a
	$(call link,$(LDLIBS))

$(B)/man/%: docs/man/%.scd
	$(call say,MAN)
	$(Q)scdoc < $< > $@

# Installing. What holds a path or the version is made again when one of them changes.

SETTINGS := $(VERSION) $(PREFIX) $(BINDIR) $(LIBDIR)

ifneq ($(SETTINGS),$(file < $(B)/settings))
$(B)/settings: FORCE
endif
$(B)/settings:
	@mkdir -p $(@D) && echo '$(SETTINGS)' > $@

$(call objects,$(shell grep -rlE --include='*.c' 'WAKELAT_(VERSION|PRELOAD_PATH)' user)): $(B)/settings

$(B)/wakelat.pc: user/client/wakelat.pc.in
$(UNITS): $(B)/%: packaging/systemd/%.in
$(B)/wakelat.pc $(UNITS): $(B)/settings
	$(call say,GEN)
	$(Q)sed $(foreach name,VERSION PREFIX BINDIR LIBDIR,-e 's|@$(name)@|$($(name))|') $(filter %.in,$^) > $@

# $(call each_installed,ACTION) gives ACTION a mode, a directory and its files.
define each_installed
	$(call $(1),755,$(BINDIR),$(B)/wakelat)
	$(call $(1),644,$(LIBDIR),$(B)/libwakelat.so.1 $(B)/libwakelat.a)
	$(call $(1),644,$(LIBDIR)/wakelat,$(B)/libwakelat-preload.so)
	$(call $(1),644,$(LIBDIR)/pkgconfig,$(B)/wakelat.pc)
	$(call $(1),644,$(PREFIX)/include,user/client/wakelat.h)
	$(call $(1),644,$(UNITDIR),$(UNITS))
	$(call $(1),644,$(DATADIR)/man/man1,$(filter %.1,$(MAN_PAGES)))
	$(call $(1),644,$(DATADIR)/man/man3,$(filter %.3,$(MAN_PAGES)))
	$(call $(1),644,$(DATADIR)/bash-completion/completions,packaging/bash/wakelat)
	$(call $(1),644,$(DATADIR)/wakelat,packaging/prometheus/alerts.yml packaging/grafana/dashboard.json)
	$(call $(1),644,$(DATADIR)/doc/wakelat/docs,$(wildcard docs/*.md docs/*.png))
	$(call $(1),644,$(DATADIR)/doc/wakelat/examples,$(wildcard examples/*.c))
	$(call $(1),644,$(DATADIR)/doc/wakelat,$(wildcard README.md CHANGELOG.md LICENSE))
endef
copy_files = $(Q)umask 022 && install -D -m $(1) -t '$(DESTDIR)$(2)' $(3)
remove_files = $(Q)rm -f $(foreach file,$(notdir $(3)),'$(DESTDIR)$(2)/$(file)') \
	$(if $(findstring /wakelat/,$(patsubst $(PREFIX)/%,/%,$(2))/),; rmdir '$(DESTDIR)$(2)' 2>/dev/null || true)
refresh_loader_cache = $(if $(DESTDIR),,$(Q)[ $$(id -u) != 0 ] || PATH="$$PATH:/sbin" ldconfig)

ifneq ($(filter install uninstall,$(MAKECMDGOALS)),)
ifneq ($(words $(PREFIX))$(filter-out /%,$(PREFIX) $(LIBDIR)),1)
$(error PREFIX and LIBDIR must be absolute paths without spaces, as LD_PRELOAD needs one)
endif
endif

install: all man
	$(call each_installed,copy_files)
	$(Q)ln -sf libwakelat.so.1 '$(DESTDIR)$(LIBDIR)/libwakelat.so'
	$(refresh_loader_cache)

uninstall:
	$(call each_installed,remove_files)
	$(Q)rm -f '$(DESTDIR)$(LIBDIR)/libwakelat.so'
	$(refresh_loader_cache)

# With Debian's hardening flags, so in a directory of its own.
deb:
	$(Q)rm -rf $(B)/deb
	$(Q)eval "$$(DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --export=sh)" && \
		$(MAKE) --no-print-directory install B=$(B)/hardened WERROR= DESTDIR='$(abspath $(B))/deb/tree' PREFIX=/usr \
		LIBDIR=/usr/lib/$(shell $(CC) -print-multiarch) UNITDIR=/lib/systemd/system
	$(Q)packaging/deb/build $(B)/deb/tree $(VERSION) $(B)/deb
	$(Q)rm -rf $(B)/deb/tree

-include $(shell find $(B) -name '*.d' $(foreach other,sanitized hardened arm64 debian-*,-not -path '$(B)/$(other)/*') 2>/dev/null)
