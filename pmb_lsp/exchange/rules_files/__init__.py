"""The text of rules files such as AGENTS.md: finding, reading and writing it."""
