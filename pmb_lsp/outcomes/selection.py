"""What narrowed a run."""

PART = "(part)"  # marks a run that covered less than its arguments suggest
