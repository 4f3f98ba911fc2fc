# `make dist`, which links ktally as one file for each architecture, and the program that goes into the .deb.
# Both reuse the objects of the ordinary build. docs/install.md says what each of them holds.
DIST = $(BUILD)/dist
DIST_ARCHES = x86_64 aarch64
LINKED = $(BUILD)/linked

# A file that would load its library on first use is compiled again, to take it from the linker. Such an object
# comes before libktally.a, and so replaces the one that is in there.
$(LINKED)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) -DLIBRARY_IS_LINKED -MD -MP -c -o $@ $<

program_with = $(1:%.c=$(LINKED)/%.o) $(patsubst %.c,$(BUILD)/%.o,$(filter-out $1,$(CLI_SOURCES)))

$(LINKED)/%.generated.o: $(LINKED)/%.generated.c
	$(COMPILE) -c -o $@ $<

# Each release of Debian has only one version of capstone, and their interfaces differ, so the .deb has its own.
DEB_NOTICES = libcapstone-dev libiberty-dev libxxhash-dev

$(LINKED)/left_out_of_deb.generated.c: packaging/leave-out
	@mkdir -p $(@D)
	$< $(dir $(shell $(CC) -print-file-name=libcapstone.a)) capstone > $@

$(LINKED)/ktally-deb: $(call program_with,symbols/disassembly.c) $(LINKED)/left_out_of_deb.generated.o \
		$(BUILD)/libktally.a
	$(LINK) -o $@ $^ -l:libcapstone.a $(LIBS)

# The one file is linked with Debian 12's static libraries, which are fetched into a cache.
ONE_FILE = $(DIST)/ktally-$(VERSION)-$(ARCH)
ONE_FILE_LINKS = agent/http_server.c cli/allocator.c cli/top_screen.c fleet/endpoint.c loader/events/model.c \
	symbols/disassembly.c
ONE_FILE_OBJECTS = $(call program_with,$(ONE_FILE_LINKS)) \
	$(patsubst %.c,$(BUILD)/%.o,$(wildcard packaging/one_file/*.c)) \
	$(LINKED)/left_out.generated.o $(LINKED)/embedded.generated.o
ONE_FILE_LIBS = -lcapstone -lcurl -lssl -lcrypto -lmicrohttpd -lncursesw -ltinfo -lpfm $(LIBS)
ONE_FILE_WRAPS = malloc calloc realloc dlopen __libc_dlopen_mode _nl_find_locale curl_easy_init
ONE_FILE_NOTICES = $(DEB_NOTICES) libbpf-dev libc6-dev libcurl4-openssl-dev libdw-dev libelf-dev \
	libgcc-s1 libjansson-dev liblzma-dev libmicrohttpd-dev libncurses-dev libpfm4-dev libprotobuf-c-dev \
	libzstd-dev zlib1g-dev
fetched = $$(tests/vm/fetch $(call debian_arch,$(ARCH)) $1)
SYSROOT = $(call fetched,sysroot)
OPENSSL_ROOT = $(call fetched,only libssl-dev)

$(LINKED)/left_out.generated.c: packaging/leave-out
	@mkdir -p $(@D)
	root=$(SYSROOT) && $< $$root/usr/lib/$(ARCH)-linux-gnu capstone curl microhttpd > $@

$(LINKED)/embedded.generated.c: packaging/one_file/embed
	@mkdir -p $(@D)
	root=$(SYSROOT) && terminals=$(call fetched,only ncurses-base) && \
		$< $$root/usr/lib/locale/C.utf8/LC_CTYPE $$(find "$$terminals" -path '*/terminfo/?/*' | sort) > $@

$(LINKED)/ktally-one-file: $(ONE_FILE_OBJECTS) $(BUILD)/libktally.a
	root=$(SYSROOT) && openssl=$(OPENSSL_ROOT) && \
		$(CLANG) --target=$(ARCH)-linux-gnu -fuse-ld=lld --sysroot=$$root -L$$openssl/usr/lib/$(ARCH)-linux-gnu \
		-static-pie -Wl,--gc-sections,-z,nostart-stop-gc,--build-id=sha1,--pack-dyn-relocs=relr,-z,relro,-z,now \
		$(ONE_FILE_WRAPS:%=-Wl,--wrap=%) -o $@ $^ $(ONE_FILE_LIBS)

$(ONE_FILE): $(LINKED)/ktally-one-file packaging/write-notices
	@mkdir -p $(@D)
	llvm-strip -o $@ $<
	{ packaging/write-notices $(SYSROOT) $(ONE_FILE_NOTICES) && packaging/write-notices $(OPENSSL_ROOT) libssl-dev; } \
		> $@.notices.txt

.PHONY: dist one-file
dist:
	@scripts/install-packages build dist
	+@$(SUBMAKE) $(PARALLEL) --silent $(DIST_ARCHES:%=dist-for-%)
	@ls $(DIST_ARCHES:%=$(DIST)/ktally-$(VERSION)-%)

# Debian 13's static libelf and libdw lack functions that they call. On any release but 12, the objects are
# therefore compiled afresh, for the libraries of Debian 12.
dist-for-%:
ifeq ($(shell grep -sx VERSION_CODENAME=bookworm /etc/os-release),)
	+@export DEBIAN_RELEASE=bookworm && \
		$(SUBMAKE) $(call cross_settings,$*) BUILD=$(BUILD)/bookworm/$* DIST=$(DIST) one-file
else
	+@$(call make_for,$*) DIST=$(DIST) one-file
endif

one-file: $(ONE_FILE)
