"""Training a DQN or a DMC opponent by self-play."""
