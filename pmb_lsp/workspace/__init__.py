"""Where things live on this machine: repositories, stores, settings and logs."""
