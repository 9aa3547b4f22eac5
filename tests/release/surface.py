"""Describes the public surface as {name: facts}. A later surface may add names and facts, but lose none."""

import dataclasses
import enum
import inspect
import json
import subprocess
import typing
from pathlib import Path

from pydantic import BaseModel
from release.harness import GSD
from ruamel.yaml import YAML

from gsd_debug.orchestrator import api

ROOT = Path(__file__).parents[2]
REQUIRED = "required"  # Of an input. The one fact that may go, and that no new input of an old call may have.


def broken(then, now):
    problems = [f"{name} is gone" for name in then if name not in now]
    for name, facts in now.items():
        if name in then:
            problems += [f"{name} lost: {fact}" for fact in then[name] if fact not in [*facts, REQUIRED]]
        if REQUIRED in facts and REQUIRED not in then.get(name, []) and name.rpartition(".")[0] in then:
            problems.append(f"{name} is newly required")
    return problems


def library():
    named = {name: getattr(api, name) for name in api.__all__}
    named |= {f"events.{each.__name__}": getattr(api.events, each.__name__) for each in typing.get_args(api.Event)}
    named |= {f"events.{name}": getattr(api.events, name) for name in ("Event", "EventHandler")}
    found = {name: [] for name in named}
    for name, value in named.items():
        if isinstance(value, enum.EnumType):
            found[name] = [f"{member.name} = {member.value}" for member in value]
        elif inspect.isfunction(value):
            found |= _parameters(name, value)
        elif inspect.isclass(value):
            found |= _fields(name, value, named.values()) | _members(name, value)
    return found


def _parameters(name, function):
    found = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        facts = found[f"{name}.{each.name}"] = [REQUIRED if each.default is each.empty else "optional"]
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            facts.append(f"position {position}")
        if each.default is None or isinstance(each.default, str | int | float | tuple):
            facts.append(f"default {each.default!r}")
        facts += [f"value {part}" for part in _parts(each.annotation) if isinstance(part, str)]
    return found


def _fields(name, cls, public):
    """With those of the classes that they hold, which go by the field's name: their own is not public."""
    if not _is_record(cls):
        return {}
    found = _parameters(name, cls)
    for each in inspect.signature(cls).parameters.values():
        for part in _parts(each.annotation):
            if _is_record(part) and part not in public:
                found |= _fields(f"{name}.{each.name}", part, public)
    return found


def _members(name, cls):
    found = {}
    for base in reversed([base for base in cls.__mro__ if base.__module__.startswith("gsd_debug")]):
        for key, member in vars(base).items():
            if key.startswith("_") or key in getattr(cls, "__dataclass_fields__", ()):
                continue
            if isinstance(member, property):
                found[f"{name}.{key}"] = []
            elif inspect.isfunction(getattr(member, "__func__", member)):
                found |= {f"{name}.{key}()": []} | _parameters(f"{name}.{key}()", getattr(cls, key))
    return found


def _is_record(cls):
    return inspect.isclass(cls) and (dataclasses.is_dataclass(cls) or BaseModel in cls.__mro__)


def _parts(annotation):
    yield annotation
    for argument in typing.get_args(annotation):
        yield from _parts(argument)


def documents():
    files = sorted((ROOT / "docs" / "schemas").glob("*.schema.json"))
    return _schemas({file.name.partition(".")[0]: json.loads(file.read_bytes()) for file in files}, is_input=False)


def agent_tools(requests):
    tools = {f"{each.role} {tool['name']}": tool["input_schema"] for each in requests for tool in each.body["tools"]}
    return _schemas(tools, is_input=True)


def accepted_by_agent_tools(requests, *roles):
    """More than a model is told, which is that it may leave a field out, but not that null will do."""
    tools = {role.name: role.tools for role in roles}
    offered = {f"{each.role} {name}": tools[each.role][name] for each in requests for name in each.tools}
    return _schemas({name: tool.input.model_json_schema() for name, tool in offered.items()}, is_input=True)


def mcp_tools(listing):
    return _schemas({tool["name"]: tool["inputSchema"] for tool in listing["tools"]}, is_input=True)


def ask_mcp(root, *requests):
    """The result of each (method, parameters), from one server."""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    results = []
    with subprocess.Popen([GSD, "mcp"], cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        for number, (method, parameters) in enumerate([("initialize", hello), *requests]):
            send(id=number, method=method, params=parameters)
            results.append(next(each for each in map(json.loads, server.stdout) if each.get("id") == number)["result"])
            if method == "initialize":
                send(method="notifications/initialized")
        server.stdin.close()
        server.wait()
    return results[1:]


def _schemas(schemas, *, is_input):
    found = {}
    for name, schema in schemas.items():
        found |= _schema(name, schema, schema.get("$defs", {}), is_input)
    return found


def _schema(name, schema, definitions, is_input):
    """An input may come to take more types. An output keeps exactly its own, or its readers would break."""
    options = list(_options(schema, definitions))
    types = sorted({option.get("type", "any") for option in options})
    facts = [f"type {each}" for each in (types if is_input else ["|".join(types)])]
    found = {name: facts}
    for option in options:
        facts += [f"value {value}" for value in option.get("enum", [option["const"]] if "const" in option else [])]
        if not is_input and "title" in option and ("properties" in option or "." not in name):
            facts.append(f"title {option['title']}")
        for key in ("items", "additionalProperties"):
            if isinstance(option.get(key), dict):
                found |= _schema(f"{name}[]", option[key], definitions, is_input)
        for key, field in option.get("properties", {}).items():
            found |= _schema(f"{name}.{key}", field, definitions, is_input)
            if key in option.get("required", []):
                found[f"{name}.{key}"].append(REQUIRED if is_input else "always")
    return found


def _options(schema, definitions):
    if "$ref" in schema:
        yield from _options(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    elif "anyOf" in schema:
        for option in schema["anyOf"]:
            yield from _options(option, definitions)
    else:
        yield schema


def action():
    read = YAML(typ="safe").load(ROOT / "action.yml")
    found = {"inputs": []} | {f"outputs.{name}": [] for name in read["outputs"]}
    for name, each in read["inputs"].items():
        facts = found[f"inputs.{name}"] = [REQUIRED] if each.get("required") else []
        facts += [f"default {each['default']}"] if "default" in each else []
    return found
