"""Carries calls between a front end and the engine, and finds or starts that engine."""
