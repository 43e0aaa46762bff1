"""Language models in an RLCard env that the user runs: `AgentEnv`, its agents, `play` and `reproduce`."""
