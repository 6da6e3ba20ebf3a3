"""What agents send, and what they are told."""
