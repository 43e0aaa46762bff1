"""The language-model agent, its prompts, and the reading of replies."""
