"""Checks that each operation has an id, examples and errors, and that every example fits its schema."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jsonschema_rs

document = json.loads(Path(sys.argv[1]).read_text())
# Text cannot show a model file.
BINARY = {"upload_model", "download_model"}


def bodies(message: dict[str, Any]) -> list[dict[str, Any]]:
    """A request's or an answer's body, in each of its formats."""
    if "$ref" in message:
        message = document["components"]["responses"][message["$ref"].rsplit("/", 1)[1]]
    return list(message.get("content", {}).values())


def faults(path: str, operation: dict[str, Any]) -> Iterator[str]:
    if path != "/healthz" and "503" not in operation["responses"]:
        yield "it lists no errors"
    request = bodies(operation.get("requestBody", {}))
    answers = {status: bodies(answer) for status, answer in operation["responses"].items()}
    successes = [body for status in answers if status < "400" for body in answers[status]]
    errors = [body for status in answers if status >= "400" for body in answers[status]]
    for choices in [request, successes, *([error] for error in errors)]:
        if (
            choices
            and not any("example" in body for body in choices)
            and operation["operationId"] not in BINARY
        ):
            yield "it lacks an example"
    for value in [*operation.get("parameters", []), *request, *successes, *errors]:
        if "example" in value:
            schema = {**value["schema"], "components": document["components"]}
            validator = jsonschema_rs.Draft202012Validator(schema, validate_formats=True)
            yield from (error.message for error in validator.iter_errors(value["example"]))


operations = [(path, operation) for path, item in document["paths"].items() for operation in item.values()]
assert len({operation["operationId"] for _, operation in operations}) == len(operations)
found = [f"{item['operationId']}: {fault}" for path, item in operations for fault in faults(path, item)]
if found:
    sys.exit("\n".join(found))
print(f"The examples of {len(operations)} operations fit their schemas.")
