"""Gathering the evidence about lessons: runs, turns, follow-through and trials."""
