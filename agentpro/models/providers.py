"""The services that speak OpenAI's chat protocol, and where a model's requests go, with which key."""

import ipaddress
import os
import re
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field
from urllib.parse import SplitResult, parse_qsl, urlsplit

from agentpro.core.errors import InputError
from agentpro.core.sync import holding
from agentpro.models.settings import ModelSettings

DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"

_OPENAI_HOST = "api.openai.com"
_OPENAI_HEADERS = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
_ROUTE = re.compile(r"/(?:chat/completions|responses)$")
_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*")  # Any other text may be a key, and so is not shown.
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

_keys_needed = ContextVar("keys_needed", default=True)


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


@dataclass(frozen=True)
class Endpoint:
    """A server and its key. Only `host` may be shown, since the rest of a URL can hold a secret.

    Attributes:
        key_source: Where the key comes from, for messages.
        azure_version: The version of Azure's API, unless that is v1, which is OpenAI's own protocol.
        is_token: Whether the key is a Microsoft Entra token.
        extra_headers: Those that the user added.
    """

    host: str
    key_source: str
    is_azure: bool
    azure_version: str
    is_token: bool
    url: str = field(repr=False)
    query: tuple[tuple[str, str], ...] = field(repr=False)
    key: str = field(repr=False)
    extra_headers: tuple[tuple[str, str], ...] = field(repr=False)

    @property
    def headers(self) -> dict[str, str]:
        """All that each request carries, by their names in lower case."""
        headers = {"authorization": f"Bearer {self.key or 'keyless'}"}
        if self.is_azure and not self.is_token:
            headers["api-key"] = self.key
        return headers | dict(self.extra_headers)

    @property
    def header_secrets(self) -> list[str]:
        """The secrets in its headers, other than the key in Authorization."""
        values = [value for _, value in self.extra_headers]
        tokens = [value.rpartition(" ")[2] for value in values]  # As in "Bearer TOKEN".
        return [*values, *tokens, *([self.key] if self.is_azure else [])]

    @property
    def token_limit_name(self) -> str:
        # OpenAI has retired the older name, which is the only one that some other servers know.
        return "max_completion_tokens" if self.is_azure or self.host == _OPENAI_HOST else "max_tokens"


def keys_optional() -> AbstractContextManager[object]:
    """Within the block a served model may lack its key, so that a run can be priced before there is one."""
    return holding(_keys_needed, False)


def find_endpoint(spec: str, settings: ModelSettings) -> Endpoint:
    """The endpoint for a served model. Raises InputError if its address or key is missing or malformed."""
    provider = PROVIDERS[spec.partition(":")[0]]
    given_url = provider.given_url(settings.base_url, settings.api_key_env)
    if not (url := given_url or provider.url):
        raise InputError(f"{spec} needs the address of your resource. Set {provider.url_variable}.")
    parts = _split(url, provider)
    host = f"{parts.hostname}:{parts.port}" if parts.port else str(parts.hostname)

    key_variable = settings.api_key_env
    if provider is OPENAI and settings.name and settings.base_url and host != _OPENAI_HOST:
        key_variable = key_variable or ""  # A model with a server of its own does not borrow OpenAI's key.
    key = provider.key(settings.key, key_variable)
    token = os.environ.get("AZURE_OPENAI_AD_TOKEN", "").strip() if provider is AZURE and not key else ""
    is_token = bool(token) and key_variable is None
    key = token if is_token else key
    _check_key(key, spec, provider, key_variable, on_usual_server=not given_url)
    key_source = "its api_key_env" if key_variable == "" else key_variable or provider.key_variable

    query = tuple(parse_qsl(parts.query, keep_blank_values=True))
    version = dict(query).get("api-version") or os.environ.get("OPENAI_API_VERSION", "").strip()
    is_azure = provider is AZURE or "api-version" in dict(query)
    path = _ROUTE.sub("", parts.path.rstrip("/"))
    if provider is AZURE:  # The package adds the deployment that the spec names.
        path = re.sub(r"/deployments/[^/]+$", "", path)
    if is_azure and path in ("", "/openai"):
        path = "/openai" if version else "/openai/v1"
    elif not path and not provider.needs_key:
        path = "/v1"

    return Endpoint(
        host=host,
        key_source="AZURE_OPENAI_AD_TOKEN" if is_token else key_source,
        is_azure=is_azure,
        azure_version=version if is_azure and not path.endswith("/v1") else "",
        is_token=is_token,
        url=f"{parts.scheme}://{parts.netloc}{path}",
        query=query,
        key=key,
        extra_headers=_extra_headers(spec, settings, takes_openais=_is_openais(provider, key_variable, url)),
    )


def is_loopback(url: object) -> bool:
    try:
        host = urlsplit(str(url)).hostname or ""
        return host in ("localhost", "0.0.0.0") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def ambient_headers() -> dict[str, str]:
    """The headers that the `openai` package takes from the environment, by their names in lower case."""
    headers = {name: os.environ.get(variable, "") for name, variable in _OPENAI_HEADERS.items()}
    for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n"):
        name, _, value = line.partition(":")
        headers[name.strip().lower()] = value
    return headers


def _is_openais(provider: Provider, key_variable: str | None, url: str) -> bool:
    """Whether the OPENAI_... variables are meant for this server: it is OpenAI's, or is sent their key."""
    if provider is not OPENAI:
        return False
    is_the_usual = key_variable == OPENAI.key_variable and url == OPENAI.given_url(None, None)
    return key_variable is None or is_the_usual or urlsplit(url).hostname == _OPENAI_HOST


def _extra_headers(spec: str, settings: ModelSettings, *, takes_openais: bool) -> tuple[tuple[str, str], ...]:
    headers = ambient_headers() if takes_openais else {}
    for name, variable in settings.headers_env:
        headers[name] = os.environ.get(variable, "")
        if not headers[name].strip() and _keys_needed.get():
            shown = variable if _VARIABLE.fullmatch(variable) else "an environment variable"
            raise InputError(f"{spec} takes a header from {shown}, which is not set. Check its headers_env.")
    given = tuple((name, value.strip()) for name, value in headers.items() if value.strip())
    if not all(
        _HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable() for name, value in given
    ):
        raise InputError(f"A header of {spec} holds a line break or another odd character.")
    return given


def _split(url: str, provider: Provider) -> SplitResult:
    try:
        parts = urlsplit(url)
        well_formed = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if well_formed and "@" not in parts.netloc and url.isprintable() and " " not in parts.netloc:
            return parts
    except ValueError:
        pass
    raise InputError(
        f"The base URL must look like http://localhost:8000/v1. Put any key in {provider.key_variable}."
    )


def _check_key(key: str, spec: str, provider: Provider, variable: str | None, on_usual_server: bool) -> None:
    if not (key.isascii() and key.isprintable()):
        raise InputError("The API key holds a line break or another odd character. Copy it again.")
    if key or not _keys_needed.get():
        return
    if variable:
        if not _VARIABLE.fullmatch(variable.strip()):
            raise InputError(f"The api_key_env of {spec} must name an environment variable that is set.")
        raise InputError(f"{spec} takes its key from {variable}, which is not set.")
    if provider is OPENAI and on_usual_server:
        raise InputError(
            f"{spec} needs a key or a server. Set OPENAI_API_KEY, or OPENAI_BASE_URL (--base-url) "
            f"for a compatible server, or use a local model such as {DEFAULT_MODEL}."
        )
    if variable is None and provider.needs_key and (on_usual_server or provider is AZURE):
        raise InputError(f"{spec} needs a key. Set {provider.key_variable}.")
