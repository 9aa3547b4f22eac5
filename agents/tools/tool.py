"""What a tool is: a validated input and a function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, StringConstraints, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from ...prompts.render import phrase
from ...state.images import Image
from ..interface.endings import Ending
from ..model.protocol import ToolSpec
from .context import ToolContext
from .inputs import plainly

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Note = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=8_000)]
Input = TypeVar("Input", bound=BaseModel)
Offered = Callable[[ToolContext], bool]


def _always(context: ToolContext) -> bool:
    return True


@dataclass(frozen=True)
class Illustrated:
    """A result with an image."""

    text: str
    image: Image


Answer = str | Illustrated | Ending


class Refusal(Exception):
    """A call that is turned down, in the words of a macro in `prompts/refusals.j2`."""

    def __init__(self, macro: str, /, **values: object) -> None:
        super().__init__(phrase(f"refusals.{macro}", **values))


@dataclass(frozen=True)
class Tool(Generic[Input]):
    input: type[Input]
    function: Callable[[ToolContext, Input], Answer]
    offered: Offered = _always  # Whether it can work here. If not, its description is not paid for.

    @property
    def name(self) -> str:
        return self.function.__name__

    def spec(self) -> ToolSpec:
        schema = self.input.model_json_schema(schema_generator=_Lean)
        return ToolSpec(self.name, phrase(f"tools.{self.name}"), schema)

    def __call__(self, context: ToolContext, arguments: object) -> Answer:
        try:
            given = self.input.model_validate(plainly(arguments, self.input))
        except ValidationError as error:
            problems = [f"{'.'.join(map(str, each['loc'])) or 'input'}: {each['msg']}" for each in error.errors()]
            raise Refusal("bad_input", name=self.name, problems=problems[:10]) from error
        return self.function(context, given)


def tool(
    given: type[Input], offered: Offered = _always
) -> Callable[[Callable[[ToolContext, Input], Answer]], Tool[Input]]:
    """Make a tool of a function. Its description is the macro of the same name in `prompts/tools.j2`."""
    return lambda function: Tool(given, function, offered)


class _Lean(GenerateJsonSchema):
    """Without what tells a model nothing, and would be paid for in every request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return {key: value for key, value in super().model_schema(schema).items() if key != "title"}

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def float_schema(self, schema: Any) -> JsonSchemaValue:
        return {"type": "number"}

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        return {"type": "string"}
