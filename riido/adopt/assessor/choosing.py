"""Which model assesses, and within what budgets. A choice that cannot work is refused before any work."""

import re
from typing import NamedTuple

from riido.core.errors import Refusal, Unavailable
from riido.models.budgets import ModelBudget
from riido.models.service import ModelService, parse

_HTTP_ADDRESS = re.compile(r"https?://[^\s/]+\S*$")


class Assessor(NamedTuple):
    service: ModelService
    item_budget: ModelBudget
    project_budget: ModelBudget
    # Ask again, even where an assessment could be reused.
    fresh: bool = False


def named_service(name: str) -> ModelService:
    service = parse(name)
    if service is None:
        remedy = "Write openai:MODEL or anthropic:MODEL. For a local server, add --assessor-url."
        raise Refusal("unknown_model", f"{name!r} does not name a protocol and a model", remedy)
    return service


def callable_service(name: str, url: str | None) -> ModelService:
    service = named_service(name)
    if url:
        service = service._replace(url=url)
    if service.url and not _HTTP_ADDRESS.match(service.url):
        message = f"{service.without_secrets(service.url)!r} is not an http or https address"
        raise Refusal("invalid_url", message, "Write it in full, as in http://localhost:8080/v1.")
    if not service.url and not service.key:
        remedy = "Set it. For a local server, pass --assessor-url."
        raise Refusal("no_api_key", f"{service.key_variable} is not set", remedy)
    if not service.is_installed():
        remedy = "Install riido with its `assessor` extra: `pip install '.[assessor]'` in its checkout."
        raise Unavailable("assessor_missing", "the assessor's libraries are not installed", remedy)
    return service
