"""Rules files such as AGENTS.md, which stay the truth for their lessons."""
