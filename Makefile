# What ktally is made of, and how it is built. `make` builds build/ktally and installs nothing. The files
# that are included at the end hold the other targets.
VERSION := 0.1.0
BUILD ?= build

# The program is cli/ linked with libktally.a, which holds every C file in these folders and their subfolders.
# The commands that only read saved profiles need just the portable folders, which do not use libbpf.
PORTABLE_FOLDERS = base profile symbols report
LIBRARY_FOLDERS = $(PORTABLE_FOLDERS) maps loader agent fleet
LIBRARY_SOURCES := $(sort $(shell find $(LIBRARY_FOLDERS) -name '*.c'))
CLI_SOURCES := $(sort $(shell find cli -name '*.c'))
BPF_SOURCES := $(wildcard bpf/*.bpf.c)
# Each language has a BPF object of its own, which is embedded as it is and loaded only when it is needed.
WALKERS = $(patsubst %.bpf.c,$(BUILD)/%.linked.o,$(wildcard bpf/runtimes/*.bpf.c))

# The build generates four kinds of code: a header for each BPF source file (its skeleton, which embeds the
# compiled programs), the reader and writer of pprof's messages, the HTML report's script with its hash, and the
# names of system calls.
SKELETONS = $(BPF_SOURCES:bpf/%.bpf.c=$(BUILD)/generated/%.skel.h)
PPROF_CODE = $(BUILD)/generated/profile/pprof.pb-c
PAGE_HASHES = $(BUILD)/generated/report/page_hashes.h
SYSTEM_CALL_NAMES = $(BUILD)/generated/loader/kernel/system_call_names.h
GENERATED = $(SKELETONS) $(PPROF_CODE).h $(PAGE_HASHES) $(SYSTEM_CALL_NAMES)

# These styles and scripts are embedded in the program, which copies them into its reports.
VIEWER = report/html/viewer
VIEWER_MODULES := $(filter-out %/main.js,$(sort $(wildcard $(VIEWER)/*.js))) $(VIEWER)/main.js
VIEWER_SCRIPT = $(BUILD)/generated/report/viewer.js
PAGE_ASSETS = $(VIEWER)/page.css $(VIEWER_SCRIPT)
FLAME_GRAPH_ASSETS = $(wildcard report/flame/*.css report/flame/*.js)

# These libraries are linked. libcapstone, libcurl, libdebuginfod, libmicrohttpd, libncursesw and libpfm are
# loaded on first use (base/shared_library.h), and xxHash is used as a header. packages/build.txt lists them all.
LIBS = -lbpf -ldw -lelf -liberty -ljansson -llzma -lprotobuf-c -lz -lzstd -lm -pthread

CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
PROTOC_C ?= protoc-c
ARCH ?= $(shell uname -m)
CFLAGS ?= -O2 -g

# A newer compiler may have new warnings, which must not stop a user's build. WERROR=1 makes them errors.
COMMON_WARNINGS = -Wall -Wextra $(if $(filter 1,$(WERROR)),-Werror)
WARNINGS = $(COMMON_WARNINGS) -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
PROJECT_CPPFLAGS = -I. -isystem $(BUILD)/generated -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DKTALLY_VERSION='"$(VERSION)"'
COMPILE = $(CC) -std=gnu17 $(WARNINGS) -fstack-protector-strong $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) -Wl,--as-needed,-z,relro,-z,now $(LDFLAGS)
BPF_CFLAGS = -target bpf -mcpu=v3 -std=gnu17 -O2 -g $(COMMON_WARNINGS) -I. -DKTALLY_ARCH_$(ARCH) \
	-idirafter /usr/include/$(shell uname -m)-linux-gnu -fdebug-prefix-map=$(CURDIR)=.

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
all: $(BUILD)/ktally

clean:
	$(RM) -r $(BUILD)

$(BUILD)/ktally: $(CLI_SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/libktally.a
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/libktally.a: $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o) $(PPROF_CODE).o
	$(RM) $@
	$(AR) qcs $@ $^

# Any C file may include a generated header, so those are made first.
$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) -MD -MP -c -o $@ $<

# The compiler does not report the files that are embedded, so they are named here.
$(BUILD)/report/html/page.o: $(PAGE_ASSETS) $(VIEWER)/body.html
$(BUILD)/report/html/page.o: private COMPILE += -Wa,-I$(BUILD)
$(BUILD)/report/flame/flame_graph.o: $(FLAME_GRAPH_ASSETS)
$(BUILD)/loader/sources/walkers.o: $(WALKERS)
$(BUILD)/loader/sources/walkers.o: private COMPILE += -Wa,-I$(BUILD)

# The verifier knows nothing of what a global function returns, so the compiler must not use what it knows. A newer
# clang would drop the tests that keep a loop's result to 0 or 1.
$(BUILD)/bpf/runtimes/%.unlinked.o: BPF_CFLAGS += -fPIC -fsemantic-interposition

$(BUILD)/bpf/%.unlinked.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_CFLAGS) -MMD -MP -c -o $@ $<

# Linking drops the DWARF, which would otherwise be embedded in the program.
$(BUILD)/bpf/%.linked.o: $(BUILD)/bpf/%.unlinked.o
	$(BPFTOOL) gen object $@ $<

$(SKELETONS): $(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.linked.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name $*_bpf > $@

$(PPROF_CODE).c $(PPROF_CODE).h &: profile/pprof.proto
	@mkdir -p $(@D)
	$(PROTOC_C) --c_out=$(BUILD)/generated $<

$(PPROF_CODE).o: $(PPROF_CODE).c
	$(COMPILE) -MD -MP -c -o $@ $<

# The viewer's modules become one, by leaving out the lines that import and the word that exports.
$(VIEWER_SCRIPT): $(VIEWER_MODULES)
	@mkdir -p $(@D)
	@sed -e '/^import /d' -e 's/^export //' $^ > $@

# The page's security policy allows its styles and scripts by their hashes. In the page each of them follows
# a line break, so that is hashed too.
policy_hash = 'sha256-$$({ echo; cat $1; } | sha256sum | cut -c1-64 | tr a-f A-F | basenc -d --base16 | base64)'
$(PAGE_HASHES): $(PAGE_ASSETS)
	@mkdir -p $(@D)
	@printf '#define %s_HASHES "%s"\n' \
		STYLE "$(foreach file,$(filter %.css,$^),$(call policy_hash,$(file)))" \
		SCRIPT "$(foreach file,$(filter %.js,$^),$(call policy_hash,$(file)))" > $@

# The names of x86's 32-bit calls are moved up by one, so that their list is never empty.
kernel_macros = echo | $(CC) -include $1 -dM -E -x c -
$(SYSTEM_CALL_NAMES):
	@mkdir -p $(@D)
	@{ echo '#define NATIVE_SYSTEM_CALLS \'; \
		$(call kernel_macros,asm/unistd.h) | sed -En '/__NR_(syscalls|arch_specific)/d; s/^#define __NR_(\w+) .*/[__NR_\1] = "\1", \\/p'; \
		printf '\n#define COMPAT_SYSTEM_CALLS \\\n'; \
		[ $(ARCH) != x86_64 ] || $(call kernel_macros,asm/unistd_32.h) | sed -En 's/^#define __NR_(\w+) (.*)/[\2 + 1] = "\1", \\/p'; \
		echo; } > $@

# The order matters, because a file's rules use the variables of the files before it.
include mk/setup.mk mk/dist.mk mk/install.mk mk/lint.mk
include tests/workloads/rules.mk tests/rules.mk
include tests/runtimes.mk tests/vm/rules.mk tests/faults/rules.mk tests/fuzz/rules.mk tests/portable/rules.mk
include tests/dist/rules.mk bench/rules.mk

# The compiler lists the headers that it read in a .d file beside each thing that it builds.
BUILT_FOLDERS = $(wildcard $(addprefix $(BUILD)/,$(LIBRARY_FOLDERS) cli bpf generated linked packaging tests bench))
-include $(if $(BUILT_FOLDERS),$(shell find $(BUILT_FOLDERS) -type f -name '*.d'))
