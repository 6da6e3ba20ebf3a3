# Zed 0.226 from conda-forge. Name your own with ZED_BINARY=/path/to/zed-editor.
export ZED_BINARY ?= $(TOOLS)/zed/lib/zed/zed-editor

# conda-forge's Rust has no wasm32-wasip2, which Zed itself builds for. The extension uses no WASI, so a
# bare module, linked as a component, behaves the same.
ZED_TARGET := wasm32-unknown-unknown
ZED_RUST := $(TOOLS)/rust-wasm
ZED_ENV = cd editors/zed && export PATH="$(ZED_RUST)/bin:$$PATH" \
	CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_LINKER="$$(echo $(ZED_RUST)/lib/rustlib/*/bin/wasm-component-ld)"
ZED_CARGO = $(ZED_ENV) && cargo
ZED_PACKAGE := editors/zed/target/package

.PHONY: build-zed release-zed ready-zed lint-zed

build-zed: $(ZED_RUST)/bin/cargo
	$(ZED_CARGO) build --quiet --release --target $(ZED_TARGET)

# It names no folder of this machine: neither the clone to install the server from, nor its crates' sources.
release-zed: $(ZED_RUST)/bin/cargo .venv/installed
	$(ZED_ENV) PMB_PREBUILT=1 RUSTFLAGS="--remap-path-prefix=$${CARGO_HOME:-$$HOME/.cargo}/registry/src=" && \
		cargo build --quiet --release --target $(ZED_TARGET) --target-dir target/prebuilt
	rm -rf $(ZED_PACKAGE) && mkdir -p $(ZED_PACKAGE)/pmb dist
	cp LICENSE editors/zed/extension.toml $(ZED_PACKAGE)/pmb
	cp editors/zed/target/prebuilt/$(ZED_TARGET)/release/pmb_zed.wasm $(ZED_PACKAGE)/pmb/extension.wasm
	$(ZED_ENV) && ../../$(BIN)/python ../notices.py cargo > target/package/pmb/LICENSES-BUNDLED.txt
	$(BIN)/python -m zipfile --create dist/pmb-lsp-zed-$(VERSION).zip $(ZED_PACKAGE)/pmb

ready-zed: build-zed $(filter $(TOOLS)/%,$(UV_BINARY)) $(if $(filter $(TOOLS)/%,$(ZED_BINARY)),$(TOOLS)/zed/bin/zed)
	@for each in Xvfb xdotool tesseract convert; do command -v $$each >/dev/null || { \
		echo "Zed's tests need $$each: apt-get install" $$(cat editors/zed/debian-packages.txt) >&2; exit 1; }; done

lint-zed: $(ZED_RUST)/bin/cargo
	$(ZED_CARGO) fmt --check
	$(ZED_CARGO) clippy --quiet --release --target $(ZED_TARGET) -- --deny warnings

$(TOOLS)/zed/bin/zed:
	$(call from_conda_forge,Zed (ZED_BINARY),zed=0.226)

$(ZED_RUST)/bin/cargo:
	$(call from_conda_forge,Rust for WebAssembly,rust=1.96.0 rust-std-$(ZED_TARGET)=1.96.0)
