"""Put the routes together, behind the door."""

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from riido import __version__
from riido.batch.workers.candidates import Settings
from riido.core.errors import Refusal
from riido.server import answers, description, routes
from riido.server.door import Door
from riido.server.metrics import Metrics
from riido.server.verifying import Verifying
from riido.server.workforce import Workforce
from riido.task.catalog import TaskFolder


async def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    code = "wrong_method" if error.status_code == 405 else "unknown_route"
    asked = f"{request.method} {request.scope['path'][:200]!a}"
    response = answers.of_error(Refusal(code, f"the server has no route {asked}", "See /docs."))
    response.headers.update(error.headers or {})
    return response


def make_app(
    tasks: TaskFolder, settings: Settings, workforce: Workforce, most_waiting: int, token: str | None
) -> FastAPI:
    metrics = Metrics(workforce, most_waiting)
    app = FastAPI(
        title="riido",
        summary=description.SUMMARY,
        version=__version__,
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
        redirect_slashes=False,
        exception_handlers={HTTPException: _no_such_route},
    )
    app.include_router(routes.for_verdicts(Verifying(tasks, workforce, most_waiting, metrics)))
    app.include_router(routes.for_tasks(tasks, settings))
    app.include_router(routes.for_operators(workforce, most_waiting, metrics))
    app.add_middleware(Door, token=token, on_status=metrics.count_response)
    description.complete(app, has_token=token is not None)
    return app
