"""What breaks a lesson's rule. A rule is data, and runs nothing."""
