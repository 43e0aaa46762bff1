"""Grounded reflection."""
