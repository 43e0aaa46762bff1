"""The two value networks, in PyTorch. `games/networks.py` plays their saved weights with NumPy."""

import torch
from torch import Tensor, nn

WIDTH = 128
_LEAST_SPREAD = 0.5  # An input that hardly varied in the sample is not blown up.


class ValueNetwork(nn.Module):
    """Action values, in units of `payoff_scale`.

    A DQN has an output for each action. A DMC takes the action as an input, and has one output.
    """

    mean: Tensor
    spread: Tensor
    payoff_scale: Tensor

    def __init__(self, kind: str, inputs: int, actions: int) -> None:
        super().__init__()
        self.kind = kind
        self.first = nn.Linear(inputs, WIDTH)
        self.second = nn.Linear(WIDTH, WIDTH)
        self.last = nn.Linear(WIDTH, actions if kind == "dqn" else 1)
        if kind == "dmc":
            self.action_weights = nn.Parameter(0.3 * torch.randn(actions, WIDTH))
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("spread", torch.ones(inputs))
        self.register_buffer("payoff_scale", torch.ones(()))

    def fit_scales(self, inputs: Tensor, payoffs: Tensor) -> None:
        """Standardise inputs and payoffs by this sample of them."""
        self.mean = inputs.mean(0)
        self.spread = inputs.std(0, correction=0).clamp(min=_LEAST_SPREAD)
        self.payoff_scale = payoffs.square().mean().sqrt().clamp(min=1e-3)

    def forward(self, inputs: Tensor, actions: Tensor) -> Tensor:
        """The value of one action for each row of inputs."""
        signal = self._read(inputs)
        if self.kind == "dmc":
            return self.last(self._hidden(signal + self.action_weights[actions]))[:, 0]
        return (self._hidden(signal) * self.last.weight[actions]).sum(1) + self.last.bias[actions]

    @torch.no_grad()
    def best_actions(self, inputs: Tensor, legal: Tensor) -> Tensor:
        values = torch.full(legal.shape, -torch.inf)
        rows, actions = legal.nonzero(as_tuple=True)
        signal = self._read(inputs)
        if self.kind == "dmc":
            values[rows, actions] = self.last(self._hidden(signal[rows] + self.action_weights[actions]))[:, 0]
        else:
            values[rows, actions] = self.last(self._hidden(signal))[rows, actions]
        return values.argmax(1)

    @torch.no_grad()
    def weights(self) -> dict[str, Tensor]:
        """Three plain linear layers, with the scaling folded into the first and the last."""
        first = self.first.weight / self.spread
        first_bias = self.first.bias - first @ self.mean
        if self.kind == "dmc":
            first = torch.cat([first, self.action_weights.T], 1)
        layers = {
            0: (first, first_bias),
            2: (self.second.weight, self.second.bias),
            4: (self.last.weight * self.payoff_scale, self.last.bias * self.payoff_scale),
        }
        tensors = {}
        for number, (weight, bias) in layers.items():
            tensors[f"fc_layers.{number}.weight"] = weight.detach().contiguous()
            tensors[f"fc_layers.{number}.bias"] = bias.detach().contiguous()
        return tensors

    def _read(self, inputs: Tensor) -> Tensor:
        return self.first((inputs - self.mean) / self.spread)

    def _hidden(self, signal: Tensor) -> Tensor:
        return self.second(signal.relu()).relu()
