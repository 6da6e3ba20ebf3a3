"""Who calls what. An invented edge is worse than a missing one."""
