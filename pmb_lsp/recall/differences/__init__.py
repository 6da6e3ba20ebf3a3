"""Tells a restatement from a text that only looks like one.

A model puts opposites as close together as synonyms, so here two texts are the same only if each
difference between them is one that is known to be harmless. Whatever is not known is a difference.
"""
