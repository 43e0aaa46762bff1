"""Playbooks: lists of rules with triggers. `wording` has a model write them, and `bot` plays them."""
