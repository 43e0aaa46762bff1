"""Playbooks: lists of rules with triggers, which can be played with no model."""
