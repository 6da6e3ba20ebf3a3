# The agents' versions that the tests drive. Name some with AGENTS="claude-code codex".
AGENTS ?= claude-code codex gemini opencode copilot continue
AGENT_PACKAGES := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5 \
	@github/copilot@1.0.102 @continuedev/cli@1.5.47

.PHONY: test-agents

test-agents: compiled $(TOOLS)/agents/installed
	$(BIN)/pytest -m agents -n 2 --dist worksteal -v tests/agents -k '$(subst $() , or ,$(strip $(AGENTS)))'

# Without their install scripts: the programs for this platform come as optional dependencies.
$(TOOLS)/agents/installed: tests/agents/build.mk
	@command -v npm >/dev/null || { echo "This needs Node 20 or later, with npm." >&2; exit 1; }
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund --save-exact $(AGENT_PACKAGES)
	@touch $@
