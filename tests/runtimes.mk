# `make test-runtimes [RUNTIMES='python-3.9 java-25']` runs a language's tests again with each version that ktally
# reads, which micromamba gets from conda-forge. The language's own rules.mk adds its versions to RUNTIMES, and sets:
#
#     NAME_TESTS        its test programs
#     NAME_package      a function from a version to conda's name for it
#     NAME_environment  a function from the installed folder and the version to the tests' variables
runtime_language = $(firstword $(subst -, ,$1))
runtime_version = $(lastword $(subst -, ,$1))
runtime_package = $(call $(call runtime_language,$1)_package,$(call runtime_version,$1))
runtime_folder = $(RUNTIME_FOLDERS)/$(subst =,-,$(call runtime_package,$1))
RUNTIME_FOLDERS ?= $(abspath $(BUILD))/runtimes

.PHONY: test-runtimes fetch-runtimes
test-runtimes: $(RUNTIMES:%=run-runtime-%)
fetch-runtimes: $(RUNTIMES:%=fetch-runtime-%)

# .ci/run fetches ahead of the tests, so the lock keeps them from a folder that is not yet whole.
fetch-runtime-%:
	@mkdir -p $(RUNTIME_FOLDERS)
	@flock $(RUNTIME_FOLDERS) sh -c '[ -d $$0 ] || micromamba create --quiet --yes -p $$0 -c conda-forge $$1 || \
		{ $(RM) -r $$0; exit 1; }' $(call runtime_folder,$*) $(call runtime_package,$*) > /dev/null

.SECONDEXPANSION:
run-runtime-%: fetch-runtime-% $(BUILD)/ktally host-fixtures $$($$(call runtime_language,$$*)_TESTS)
	@$(call run_and_count,$*,$($(call runtime_language,$*)_TESTS),$(AS_ROOT) env \
		$(call $(call runtime_language,$*)_environment,$(call runtime_folder,$*),$(call runtime_version,$*)))
