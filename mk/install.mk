# `make install`, `make uninstall` and `make deb`. The man page and the shell completions are made here too,
# from the program's --help, by the scripts in packaging/.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
DOCDIR ?= $(DATADIR)/doc/ktally
MANDIR ?= $(DATADIR)/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions

PACKAGING = $(BUILD)/packaging
MANUAL = README.md CHANGELOG.md $(wildcard docs/*.md docs/*.png)
DEB = $(BUILD)/ktally_$(VERSION)_$(shell dpkg --print-architecture).deb
RELEASE_DATE = $(shell date -u +%F -d @$${SOURCE_DATE_EPOCH:-$$(git log -1 --format=%ct 2>/dev/null || date +%s)})

$(PACKAGING)/commands.tsv: $(BUILD)/ktally packaging/describe-commands packaging/read-help.awk
	@mkdir -p $(@D)
	packaging/describe-commands $< > $@

$(PACKAGING)/ktally.1: $(PACKAGING)/commands.tsv packaging/man-page.awk
	awk -v version=$(VERSION) -v date=$(RELEASE_DATE) -v docs=@DOCDIR@ -f packaging/man-page.awk $< > $@

$(PACKAGING)/ktally.bash: $(PACKAGING)/commands.tsv packaging/bash-completion.awk packaging/ktally.bash
	awk -f packaging/bash-completion.awk $< | cat - packaging/ktally.bash > $@

$(PACKAGING)/_ktally: $(PACKAGING)/commands.tsv packaging/zsh-completion.awk
	awk -f packaging/zsh-completion.awk $< > $@

# $(call install_with_paths,FILE,DESTINATION) installs a file with @BINDIR@ and @DOCDIR@ filled in.
install_with_paths = sed 's|@BINDIR@|$(BINDIR)|; s|@DOCDIR@|$(DOCDIR)|' $1 | install -D -m 644 /dev/stdin '$(DESTDIR)$2'

.PHONY: install uninstall deb
install: $(BUILD)/ktally $(PACKAGING)/ktally.1 $(PACKAGING)/ktally.bash $(PACKAGING)/_ktally
	install -D $(BUILD)/ktally '$(DESTDIR)$(BINDIR)/ktally'
	$(call install_with_paths,$(PACKAGING)/ktally.1,$(MANDIR)/man1/ktally.1)
	$(call install_with_paths,packaging/ktally-agent.service,$(UNITDIR)/ktally-agent.service)
	install -D -m 644 $(PACKAGING)/ktally.bash '$(DESTDIR)$(BASHDIR)/ktally'
	install -D -m 644 $(PACKAGING)/_ktally '$(DESTDIR)$(ZSHDIR)/_ktally'
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)' README.md CHANGELOG.md
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)/docs' $(filter docs/%,$(MANUAL))

uninstall:
	$(RM) '$(DESTDIR)$(BINDIR)/ktally' '$(DESTDIR)$(MANDIR)/man1/ktally.1' \
		'$(DESTDIR)$(UNITDIR)/ktally-agent.service' '$(DESTDIR)$(BASHDIR)/ktally' '$(DESTDIR)$(ZSHDIR)/_ktally' \
		$(MANUAL:%='$(DESTDIR)$(DOCDIR)/%')
	[ ! -d '$(DESTDIR)$(DOCDIR)' ] || find '$(DESTDIR)$(DOCDIR)' -type d -empty -delete

deb: $(BUILD)/ktally $(LINKED)/ktally-deb
	$(RM) -r $(PACKAGING)/root
	+$(SUBMAKE) install DESTDIR=$(PACKAGING)/root PREFIX=/usr ZSHDIR=/usr/share/zsh/vendor-completions
	install $(LINKED)/ktally-deb $(PACKAGING)/root/usr/bin/ktally
	packaging/write-notices / $(DEB_NOTICES) > $(PACKAGING)/root/usr/share/doc/ktally/copyright
	packaging/debian/build $(PACKAGING)/root $(VERSION) $(DEB)
