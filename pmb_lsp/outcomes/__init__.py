"""Reads how a finished command went. No model is involved, and doubt is `unknown`."""
