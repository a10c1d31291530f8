"""The parts of the OpenAPI description that FastAPI cannot read off the routes."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from riido.remote.messages import BatchRequest, Failure
from riido.server.access import OPEN_PATHS

SUMMARY = "Judge patches to Go code against pinned contracts."
_REFERENCE = "#/components/schemas/{model}"
_MEANINGS = {
    401: "The token is missing or wrong.",
    403: "The server has no token, and the request may come from another site.",
    404: "There is no such task.",
    408: "The request took too long to arrive.",
    409: "The server's task is damaged, or not locked.",
    413: "The request or its patch is past a limit.",
    422: "The request is not valid.",
    429: "The queue is full. Try again after the seconds in Retry-After.",
    503: "The server's machine or its workers failed.",
}


def failures(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Failure, "description": _MEANINGS[status]} for status in (401, 403, *statuses)}


def body_of(kind: type[BaseModel]) -> dict[str, Any]:
    """For a route that reads its own body."""
    schema = {"$ref": _REFERENCE.format(model=kind.__name__)}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def complete(app: FastAPI, *, has_token: bool) -> None:
    """Call it after the last route is added."""
    description = app.openapi()
    components = description["components"]
    # The schema of a batch refers to that of each candidate.
    _, found = models_json_schema([(BatchRequest, "validation")], ref_template=_REFERENCE)
    components["schemas"].update(found["$defs"])
    if has_token:
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path in description["paths"].keys() - OPEN_PATHS:
            for operation in description["paths"][path].values():
                operation["security"] = [{"token": []}]
