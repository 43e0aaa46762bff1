"""Loads a transformers model onto the hardware at hand, and the embedder that ERL may select by."""

import threading
from functools import lru_cache
from typing import Any

import torch
import transformers
from huggingface_hub.errors import GatedRepoError
from safetensors import SafetensorError

from agentpro.core.errors import InputError, causes
from agentpro.core.files import typed_path
from agentpro.models.local import int8, tuning
from agentpro.models.local.checkpoints import checkpoint_digest

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"

_turn = threading.Lock()


def load(name: str, device: str | None, dtype: str | None, kind: str = "AutoModelForCausalLM") -> Any:
    version = checkpoint_digest(name) if typed_path(name).is_dir() else None  # It may be trained further.
    return _load(name, device, dtype, kind, version)


@lru_cache(maxsize=3)
def _load(name: str, device: str | None, dtype: str | None, kind: str, _version: str | None) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = str(typed_path(name)) if name.startswith("~") else name
    place = _device(device)
    if quantised := dtype == "int8":
        int8.check_support(place)
        dtype = "bfloat16"
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        network, report = getattr(transformers, kind).from_pretrained(
            source,
            dtype=getattr(torch, dtype) if dtype else _fastest_dtype(place),
            trust_remote_code=False,
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # They are refused below, by name.
        )
    except ImportError as error:  # A quantised checkpoint may need a package of its own.
        raise InputError(f"Cannot load hf:{name}: {' '.join(str(error).split())}") from None
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"Cannot load hf:{name}: {_explain(error)}") from None
    # transformers fills such layers with random numbers, and only logs it.
    if unloaded := sorted([*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]):
        raise InputError(
            f"Cannot load hf:{name}: {len(unloaded)} of its weights are missing or have the wrong shape, "
            f"such as {unloaded[0]}. Check that the checkpoint is whole and matches its config.json."
        )
    network = int8.quantise(network) if quantised else network.to(place)
    return tokenizer, network.eval()


def _explain(error: BaseException) -> str:
    """Why a model did not load, and what to do. transformers wraps the hub's errors in vaguer ones."""
    chain = causes(error)
    if any(isinstance(cause, GatedRepoError) for cause in chain):
        return "it is gated. Accept its terms on huggingface.co, then set HF_TOKEN or run `hf auth login`."
    if any("CERTIFICATE_VERIFY_FAILED" in str(cause) for cause in chain):
        return "the hub's certificate is not trusted. Set SSL_CERT_FILE to your network's certificates."
    reason = str(error).strip().partition("\n")[0][:200].rstrip(".")
    if isinstance(error, SafetensorError):
        return f"a weights file is damaged ({reason}). Download or copy it again."
    return f"{reason}. Check the name on huggingface.co, or give a model's folder."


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
    return torch.bfloat16 if tuning.is_native(torch.bfloat16) else torch.float32


@lru_cache(maxsize=8192)
@torch.inference_mode()
def _embed(text: str) -> torch.Tensor:
    """The mean of the token vectors, at unit length: how this model was trained to be read."""
    tokenizer, network = load(EMBEDDER, "cpu", "float32", "AutoModel")
    tokens = tokenizer(text, truncation=True, max_length=256, return_tensors="pt")
    return torch.nn.functional.normalize(network(**tokens).last_hidden_state[0].mean(0), dim=0)


def nearest(query: str, texts: tuple[str, ...], k: int) -> list[int]:
    """The places of the `k` texts most like the query, nearest first."""
    with _turn:
        return (torch.stack([_embed(text) for text in texts]) @ _embed(query)).topk(k).indices.tolist()
