"""Which model plays a role. A choice that cannot work is refused before any work."""

import re

from riido.core.errors import Refusal, Unavailable
from riido.models.service import ModelService, parse

_HTTP_ADDRESS = re.compile(r"https?://[^\s/]+\S*$")


def named_service(name: str, role: str) -> ModelService:
    """`role` is the name of the command's option, such as `assessor`."""
    service = parse(name)
    if service is None:
        remedy = f"Write openai:MODEL or anthropic:MODEL. For a local server, add --{role}-url."
        raise Refusal("unknown_model", f"{name!r} does not name a protocol and a model", remedy)
    return service


def callable_service(name: str, url: str | None, role: str) -> ModelService:
    service = named_service(name, role)
    if url:
        service = service._replace(url=url)
    if service.url and not _HTTP_ADDRESS.match(service.url):
        message = f"{service.without_secrets(service.url)!r} is not an http or https address"
        raise Refusal("invalid_url", message, "Write it in full, as in http://localhost:8080/v1.")
    if not service.url and not service.key:
        remedy = f"Set it. For a local server, pass --{role}-url."
        raise Refusal("no_api_key", f"{service.key_variable} is not set", remedy)
    if not service.is_installed():
        remedy = "Install riido with its `assessor` extra: `pip install '.[assessor]'` in its checkout."
        raise Unavailable(f"{role}_missing", f"the {role}'s libraries are not installed", remedy)
    return service
