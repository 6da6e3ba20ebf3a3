"""What calls for a lesson: the commands and files that it was given, or that its text names."""
