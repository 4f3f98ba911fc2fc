.PHONY: lint-includes
lint: lint-includes
lint-includes:
	@scripts/check-includes
