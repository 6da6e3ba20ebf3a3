"""Test runs that show themselves only as JUnit XML reports in the workspace."""

from pmb_lsp.outcomes.junit.watcher import Report, ReportWatcher

__all__ = ["Report", "ReportWatcher"]
