"""The typed boundary between front ends and the engine. Its formats only grow."""
