"""What an agent has learned: frozen, readable JSON that a person may edit."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from agentpro.core import triggers
from agentpro.core.errors import InputError, explain
from agentpro.core.files import read_json, saved_path, write_text
from agentpro.core.records import Features

FORMAT = 1


def normalize_name(name: Any) -> Any:
    """A name as people type it, in the one spelling we use.

    >>> normalize_name(" Self_Check ")
    'self-check'
    """
    return "-".join(name.lower().replace("_", " ").split()) if isinstance(name, str) else name


Name = Annotated[str, BeforeValidator(normalize_name)]


if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)


class _RaisesInputError(ModelMetaclass):
    def __call__(cls, *values: Any, **fields: Any) -> Any:
        try:
            return super().__call__(*values, **fields)
        except ValidationError as error:
            raise InputError(f"Invalid {cls.__name__}: {explain(error)}.") from None


class Plain(BaseModel, metaclass=_RaisesInputError):
    """A frozen record whose fields are checked when it is made."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    def changed(self, **parts: Any) -> Self:
        """A copy with those parts replaced."""
        return type(self)(**dict(self) | parts)


class Estimate(Plain):
    """A mean and its 95% interval, which is None where there are too few deals to give one."""

    mean: float
    low: float | None = None
    high: float | None = None


class Guideline(Plain):
    """Agent-Pro's guideline (goal, strategy, demonstration) and world model (rules, opponents)."""

    goal: str = ""
    strategy: str = ""
    demonstration: str = ""
    rules: str = ""
    opponents: str = ""
    sources: tuple[str, ...] = ()


class Memory(Plain):
    """A Reflexion reflection, a past attempt, or a summary of a hand."""

    text: str
    sources: tuple[str, ...] = ()


class Heuristic(Plain):
    """An entry in ERL's pool. Its trigger is free text, and `task` is how its hand began."""

    trigger: str
    action: str
    analysis: str = ""
    task: str = Field(default="", exclude_if=lambda text: not text)
    success: bool = False
    sources: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        return f"Trigger: {self.trigger} Action: {self.action}"


class Point(Plain):
    """An entry in ACE's playbook, with how often a reflection found it helpful and harmful."""

    number: int = Field(ge=1)
    text: str
    helpful: int = Field(default=0, ge=0)
    harmful: int = Field(default=0, ge=0)
    sources: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        return f"Point {self.number} (helpful {self.helpful}, harmful {self.harmful}): {self.text}"


class Retrieval(Plain):
    """How ERL picks the heuristics for a hand."""

    k: int = Field(default=20, ge=1)
    selection: Annotated[Literal["ranker", "embedding", "random"], BeforeValidator(normalize_name)] = "ranker"


class Lesson(Plain):
    """A rule of a playbook: when its trigger holds, take its action.

    Attributes:
        among: If given, it applies only where exactly these actions are legal.
        gain: What its action was measured to earn over the next best.
    """

    trigger: str
    action: str = Field(min_length=1)
    among: tuple[str, ...] = Field(default=(), exclude_if=lambda among: not among)
    reason: str = ""
    gain: Estimate | None = None
    author: Name = "user"
    sources: tuple[str, ...] = ()

    @field_validator("trigger")
    @classmethod
    def _standard_form(cls, trigger: str) -> str:
        return triggers.write(triggers.parse(trigger))

    @property
    def headline(self) -> str:
        among = f" (of {', '.join(self.among)})" if self.among else ""
        return f"{self.trigger}: {self.action}{among}"

    def applies(self, features: Features, legal: Sequence[str]) -> bool:
        """Whether its trigger holds and its action is legal."""
        if self.action not in legal or (self.among and set(self.among) != set(legal)):
            return False
        return triggers.matches(triggers.parse(self.trigger), features)


class Policy(Plain):
    """What an agent has learned. Each learner fills its own part, and an agent uses all that are filled.

    `instructions` is free text, for a learner of your own.
    """

    format: int = FORMAT
    game: Name
    guideline: Guideline | None = None
    memory: tuple[Memory, ...] = ()
    summaries: tuple[Memory, ...] = ()
    heuristics: tuple[Heuristic, ...] = ()
    retrieval: Retrieval | None = None
    lessons: tuple[Lesson, ...] = ()
    points: tuple[Point, ...] = Field(default=(), exclude_if=lambda points: not points)
    instructions: str = Field(default="", exclude_if=lambda text: not text)

    @field_validator("format")
    @classmethod
    def _known_format(cls, number: int) -> int:
        if number != FORMAT:
            raise ValueError(f"this agentpro reads policy format {FORMAT}, not {number}; upgrade it")
        return number

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a policy file, or the policy.json of a run."""
        file = saved_path(path)
        return read_json(file / "policy.json" if file.is_dir() else file, "policy", cls)

    def save(self, path: str | Path) -> None:
        """Write the policy as JSON, without its empty parts."""
        empty = {name for name, part in self if not part}
        write_text(Path(path), self.model_dump_json(indent=2, exclude=empty) + "\n")

    def lesson_for(self, features: Features, legal: Sequence[str]) -> Lesson | None:
        """The first lesson that applies."""
        return next((lesson for lesson in self.lessons if lesson.applies(features, legal)), None)
