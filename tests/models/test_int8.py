"""8-bit linear layers, and the kernel under them."""

import pytest
import torch
from tiny_models import save_checkpoint

from agentpro import AgentProError, evaluate
from agentpro.models.local import int8
from agentpro.models.local.int8 import largest_weight, onednn

needs_x86 = pytest.mark.skipif(not largest_weight(), reason="needs an x86 CPU")


@needs_x86
def test_eight_bit_weights_give_nearly_the_same_outputs_despite_an_outlying_channel():
    torch.manual_seed(0)
    layer, signal = torch.nn.Linear(192, 300).requires_grad_(False), torch.randn(2, 5, 192)
    signal[..., 7] *= 50
    error = int8.Int8Linear(layer)(signal) - layer(signal)
    assert 0 < error.norm() / layer(signal).norm() < {127: 0.01, 63: 0.015}[largest_weight()]
    run = evaluate("blackjack", model=f"hf:{save_checkpoint()}", dtype="int8", hands=2, report=False)
    assert (run.summary["hands"], run.summary["fallbacks"]) == (2, 0)


def test_eight_bit_weights_are_refused_off_the_cpu():
    with pytest.raises(AgentProError, match="needs --device cpu"):
        int8.check_support(torch.device("cuda"))


@needs_x86
def test_the_kernel_gives_the_true_product_for_any_shape():
    torch.manual_seed(0)
    for tokens, inputs, outputs in torch.randint(1, 300, (20, 3)).tolist():
        weight = torch.randint(-63, 64, (outputs, inputs), dtype=torch.int8)
        rows = torch.randint(-127, 128, (tokens, inputs)).float()
        scales = torch.rand(outputs) + 0.5
        expected = rows @ weight.float().T * scales
        torch.testing.assert_close(onednn(weight, scales)(rows), expected)
