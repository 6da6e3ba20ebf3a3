# Zed 0.226 from conda-forge. Name your own with ZED_BINARY=/path/to/zed-editor.
export ZED_BINARY ?= $(TOOLS)/zed/lib/zed/zed-editor

# conda-forge's Rust has no wasm32-wasip2, which Zed itself builds for. The extension uses no WASI, so a
# bare module, linked as a component, behaves the same.
ZED_TARGET := wasm32-unknown-unknown
ZED_RUST := $(TOOLS)/rust-wasm
ZED_CARGO = cd editors/zed && PATH="$(ZED_RUST)/bin:$$PATH" \
	CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_LINKER="$$(echo $(ZED_RUST)/lib/rustlib/*/bin/wasm-component-ld)" cargo

.PHONY: build-zed ready-zed lint-zed

build-zed: $(ZED_RUST)/bin/cargo
	$(ZED_CARGO) build --quiet --release --target $(ZED_TARGET)

ready-zed: build-zed $(if $(filter $(TOOLS)/%,$(ZED_BINARY)),$(TOOLS)/zed/bin/zed)
	@for each in Xvfb xdotool tesseract convert; do command -v $$each >/dev/null || { \
		echo "Zed's tests need $$each: apt-get install" $$(cat editors/zed/debian-packages.txt) >&2; exit 1; }; done

lint-zed: $(ZED_RUST)/bin/cargo
	$(ZED_CARGO) fmt --check
	$(ZED_CARGO) clippy --quiet --release --target $(ZED_TARGET) -- --deny warnings

$(TOOLS)/zed/bin/zed:
	$(call from_conda_forge,Zed (ZED_BINARY),zed=0.226)

$(ZED_RUST)/bin/cargo:
	$(call from_conda_forge,Rust for WebAssembly,rust=1.96.0 rust-std-$(ZED_TARGET)=1.96.0)
