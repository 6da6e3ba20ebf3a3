"""What the outcomes say about each lesson. It only measures; recall never reads it."""
