"""Load a transformers model onto the hardware at hand."""

from functools import lru_cache
from typing import Any

import torch
import transformers

from agentpro.core.errors import InputError
from agentpro.core.files import typed_path


@lru_cache(maxsize=3)
def load(name: str, device: str | None, dtype: str | None, kind: str = "AutoModelForCausalLM") -> Any:
    """The tokenizer and network of a hub name or folder."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = str(typed_path(name)) if name.startswith("~") else name
    place = _device(device)
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        network = getattr(transformers, kind).from_pretrained(
            source, dtype=getattr(torch, dtype) if dtype else _fastest_dtype(place), trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0][:200].rstrip(".")
        raise InputError(
            f"Cannot load hf:{name}: {reason}. Check the name on huggingface.co, or give a model's folder."
        ) from None
    return tokenizer, network.to(place).eval()


def _device(name: str | None) -> torch.device:
    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError):
        raise InputError(f"Torch cannot use the device {name!r} here. Try cpu, cuda or mps.") from None


def _fastest_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device.type == "mps":
        return torch.float16
    # Emulated bfloat16 is slower than float32.
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
