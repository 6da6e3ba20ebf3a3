"""Captures real runs of real tools, each labelled by how it was set up."""
