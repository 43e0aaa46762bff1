"""Walk a network's layers in order to replace them."""

from collections.abc import Iterator

from torch import nn


def each_layer(network: nn.Module) -> Iterator[tuple[nn.Module, str, nn.Module]]:
    """Each layer's parent, its name there, and the layer. It may be replaced before the next is taken."""
    # A list that held the old linear layers would keep all the weights in memory twice.
    parents = [module for module in network.modules() if type(module) is not nn.Linear]
    for parent in parents:
        for name, layer in parent.named_children():
            yield parent, name, layer
