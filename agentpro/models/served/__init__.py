"""Models on any server that speaks OpenAI's chat protocol."""
