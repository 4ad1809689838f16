# Cargo always gets --workspace, so that each dependency is built once, with one set of features.

.PHONY: help build demo playground test lint fmt conformance bench soak sdk-test alerts-test node-test manifests dist

TARGET := $(or $(CARGO_TARGET_DIR),target)
HOST = $(shell rustc --print host-tuple)
IMAGE ?= localhost/armature
DIST ?= dist
RENDER = "$$(scripts/fetch-tools kubernetes)/helm" template armature charts/armature --namespace armature-system --kube-version 1.34.0
# Scenarios mostly wait for other processes, so more of them run at once than there are cores.
export RUST_TEST_THREADS ?= $(shell echo $$(( $$(getconf _NPROCESSORS_ONLN) + 2 )))

help: ## List these targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile

build: ## Build every binary
	cargo build --workspace --locked

demo: build ## Apply an example on a local control plane and the simulator
	$(TARGET)/debug/armature-e2e demo

playground: build ## The demo, left running for kubectl until Ctrl-C
	$(TARGET)/debug/armature-e2e demo --stay

test: lint ## Lint, then run the unit and end-to-end tests
	cargo build --workspace --all-targets --locked
	cargo test --workspace --locked --no-fail-fast

conformance: ## Run the tests that read samples and recordings: CORPUS=path
	@test -d "$(CORPUS)" || { echo "Set the corpus directory: make conformance CORPUS=path" >&2; exit 2; }
	cargo build --workspace --all-targets --locked
	ARMATURE_CORPUS="$$(cd "$(CORPUS)" && pwd)" cargo test --workspace --all-targets --locked --no-fail-fast -- --ignored corpus

bench: ## Time each feature with release binaries: BENCH='lifecycle:200 cli' CORPUS=path
	cargo build --workspace --release --locked
	$(TARGET)/release/armature-e2e bench $(if $(CORPUS),--corpus "$(CORPUS)") $(BENCH)

soak: build ## Run seeded chaos for an hour and 200 seeds, or with options: SOAK='--seeds 50 --from SEED'
	$(TARGET)/debug/armature-e2e soak --evidence $(TARGET)/soak $(or $(SOAK),--minutes 60 --seeds 200)

sdk-test: build ## Drive the simulator with Microsoft's Python SDK
	ARM_SIM=$(TARGET)/debug/arm-sim "$$(scripts/fetch-tools linters)/python" -B crates/arm-sim/tests/sdk/test_sdk.py

alerts-test: ## Run the tests of the alert rules with promtool
	"$$(scripts/fetch-tools promtool)/promtool" test rules deploy/monitoring/alerts-test.yaml

node-test: alerts-test ## Test what `make dist` built on real pods: WITH_NODE=path (see scripts/node-test)
	@test -x "$(WITH_NODE)" || { echo "Set the program that starts a node: make node-test WITH_NODE=path" >&2; exit 2; }
	@test -f "$(DIST)/SHA256SUMS" || { echo "Run: make dist" >&2; exit 2; }
	scripts/node-test "$(WITH_NODE)" "$(DIST)" $(IMAGE)

lint: ## Check formatting, lints, dependencies and import cycles, and that deploy/manifests is current
	cargo fmt --all --check
	$(RENDER) | diff -u deploy/manifests/armature.yaml - || { echo "Run: make manifests" >&2; exit 1; }
	scripts/lint
	cargo clippy --workspace --all-targets --locked -- -D warnings
	python3 -B -m doctest scripts/check_dependencies.py scripts/check_import_cycles.py
	python3 scripts/check_dependencies.py
	python3 scripts/check_import_cycles.py

fmt: ## Format Rust and Python
	cargo fmt --all
	"$$(scripts/fetch-tools linters)/ruff" format

manifests: ## Render the chart into deploy/manifests
	$(RENDER) >deploy/manifests/armature.yaml

# With an explicit --target, RUSTFLAGS does not apply to build scripts and procedural macros.
dist: ## Put static binaries, the image and the chart in dist/: IMAGE=repository
	@getconf GNU_LIBC_VERSION | awk -F'[ .]' '{ exit $$2 == 2 && $$3 < 34 }' || \
		{ echo "Build with glibc 2.34 or later: with an older one, a static binary resolves no host name in the image" >&2; exit 2; }
	RUSTFLAGS="-C target-feature=+crt-static" cargo build --workspace --release --locked --target $(HOST) --exclude armature-e2e
	scripts/package $(TARGET)/$(HOST)/release $(IMAGE)
