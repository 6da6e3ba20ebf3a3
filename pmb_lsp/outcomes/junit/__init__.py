"""Test runs that show themselves only as JUnit XML reports in the workspace."""
