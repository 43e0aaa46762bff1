"""The services that speak OpenAI's chat protocol, and the specs that name their models."""

import os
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
        if self.url and key_variable and key_variable != self.key_variable:
            # The address in the environment goes with the usual key, so it may not receive another.
            return (base_url or "").strip() or None
        return (base_url or os.environ.get(self.url_variable, "")).strip() or None

    def key(self, key: str, key_variable: str | None) -> str:
        variable = self.key_variable if key_variable is None else key_variable.strip()
        return (key or os.environ.get(variable, "")).strip()


OPENAI = Provider("https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL")
AZURE = Provider(None, "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT")
PROVIDERS = {
    "openai": OPENAI,
    "ollama": Provider("http://localhost:11434/v1", "OLLAMA_API_KEY", "OLLAMA_BASE_URL", needs_key=False),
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
