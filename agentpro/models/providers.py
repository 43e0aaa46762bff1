"""The services that speak OpenAI's chat protocol, and the specs that name their models."""

import os
import re
from dataclasses import dataclass

from agentpro.core.errors import InputError

DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass(frozen=True)
class Provider:
    """A service's usual address, and the environment variables for its key and for another address."""

    url: str | None
    key_variable: str
    url_variable: str
    needs_key: bool = True

    def given_url(self, base_url: str | None, key_variable: str | None) -> str | None:
        """The address that the user chose, if any."""
        if base_url and base_url.strip():
            return base_url.strip()
        url = os.environ.get(self.url_variable, "").strip()
        if url and self.url and key_variable and key_variable.strip() != self.key_variable:
            raise InputError(
                f"A model has its own api_key_env but no base_url, while {self.url_variable} is set, so its "
                f"key could be meant for that server or for {self.url}. Give it a base_url."
            )
        return url or (_ollama_host() if self is OLLAMA else None)

    def key(self, key: str, key_variable: str | None) -> str:
        variable = self.key_variable if key_variable is None else key_variable.strip()
        return (key or os.environ.get(variable, "")).strip()


OPENAI = Provider("https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL")
AZURE = Provider(None, "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT")
OLLAMA = Provider("http://localhost:11434/v1", "OLLAMA_API_KEY", "OLLAMA_BASE_URL", needs_key=False)
PROVIDERS = {
    "openai": OPENAI,
    "ollama": OLLAMA,
    "vllm": Provider("http://localhost:8000/v1", "VLLM_API_KEY", "VLLM_BASE_URL", needs_key=False),
    "llamacpp": Provider("http://localhost:8080/v1", "LLAMA_API_KEY", "LLAMACPP_BASE_URL", needs_key=False),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"),
    "deepseek": Provider("https://api.deepseek.com", "DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL"),
    "dashscope": Provider(
        "https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY", "DASHSCOPE_BASE_URL"
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "GEMINI_BASE_URL"
    ),
    "anthropic": Provider("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "ANTHROPIC_OPENAI_BASE_URL"),
    "azure": AZURE,
}


def _ollama_host() -> str | None:
    """The address in OLLAMA_HOST, which may lack its scheme, its host or its port."""
    given = os.environ.get("OLLAMA_HOST", "").strip("\"' /")
    if not given:
        return None
    scheme, _, rest = given.rpartition("://")
    address, slash, path = rest.partition("/")
    if not scheme and not re.search(r":\d+$", address):
        address += ":11434"
    # A server listens on 0.0.0.0 to be reached at any of the machine's addresses.
    address = re.sub(r"^(?:0\.0\.0\.0|\[::\])?(?=:|$)", "localhost", address)
    return f"{scheme or 'http'}://{address}{slash}{path.removesuffix('v1')}".rstrip("/") + "/v1"


def clean_spec(spec: str) -> str:
    """A spec in its standard spelling.

    >>> clean_spec(" HF: Qwen/Qwen3-0.6B ")
    'hf:Qwen/Qwen3-0.6B'
    """
    scheme, _, name = spec.partition(":")
    scheme, name = scheme.strip().lower(), name.strip()
    if scheme not in ("hf", *PROVIDERS) or not name:
        raise InputError(
            f"Unknown model {spec[:100]!r}. Write hf:NAME_OR_FOLDER for a local model, such as "
            f"{DEFAULT_MODEL}, or openai:NAME for a served one, or a name from --config. "
            f"The providers are {', '.join(PROVIDERS)}."
        )
    return f"{scheme}:{name}"
