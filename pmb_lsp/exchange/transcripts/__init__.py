"""One reader for each agent's record of its conversations."""
