"""Making an anchor, and finding its code again."""
