"""What can be read of a checkpoint without loading it: its fingerprint and its context."""

import json
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path
from typing import BinaryIO

from agentpro.core.files import typed_path

_SETTINGS = (
    "config.json",
    "generation_config.json",
    "adapter_config.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "chat_template.json",
)
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin", "adapter_model.*")  # The first kind found is loaded.
_READ_WHOLE = 16 << 20
_SAMPLE_BYTES = 4096
_EVEN_SAMPLES = 128


def checkpoint_digest(name: str) -> str | None:
    """A digest of a model's settings, chat template and weights, or None if they are not on this machine.

    `name` is a folder or a hub name. Large files are sampled: at even steps, and in each of their tensors.
    """
    try:
        folder = _folder(name)
        if not folder or not (weights := _weight_files(folder)):
            return None
        digest = blake2b(digest_size=8)
        settings = [folder / file for file in _SETTINGS if (folder / file).is_file()]
        for file in [*settings, *weights]:
            digest.update(f"{file.name} {file.stat().st_size}".encode())
            for sample in _samples(file):
                digest.update(sample)
    except (OSError, ValueError, KeyError, TypeError):
        return None  # Loading the model will say what is wrong with it.
    return digest.hexdigest()


def configured_context(name: str) -> int | None:
    """The context that a model's config.json gives. That one file is downloaded if need be."""
    from huggingface_hub import hf_hub_download

    try:
        folder = _folder(name) or Path(hf_hub_download(name, "config.json")).parent
        config = json.loads((folder / "config.json").read_bytes())
        return int(config.get("text_config", config)["max_position_embeddings"])
    except Exception:  # The hub has many errors of its own, and loading the model will explain them.
        return None


def _folder(name: str) -> Path | None:
    if typed_path(name).is_dir():
        return typed_path(name)
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    return Path(config).parent if isinstance(config, str) else None


def _weight_files(folder: Path) -> list[Path]:
    for pattern in _WEIGHTS:
        index = folder / f"{pattern.replace('*', '')}.index.json"
        if index.is_file():  # It names every shard, so a download that is under way is noticed.
            shards = json.loads(index.read_bytes())["weight_map"].values()
            return [folder / shard for shard in sorted(set(shards))]
        if files := sorted(folder.glob(pattern)):
            return files
    return []


def _samples(file: Path) -> Iterable[bytes]:
    size = file.stat().st_size
    with file.open("rb") as stream:
        if size <= _READ_WHOLE:
            yield stream.read()
            return
        places = [size * step // _EVEN_SAMPLES for step in range(_EVEN_SAMPLES)]
        if file.suffix == ".safetensors":
            places += _tensor_starts(stream)
        for place in sorted(places):
            stream.seek(place)
            yield stream.read(_SAMPLE_BYTES)


def _tensor_starts(stream: BinaryIO) -> list[int]:
    """A safetensors file starts with the length of its JSON header, which gives each tensor's offset."""
    length = int.from_bytes(stream.read(8), "little")
    header = json.loads(stream.read(min(length, _READ_WHOLE)))
    return [8 + length + header[name]["data_offsets"][0] for name in header if name != "__metadata__"]
