"""The routes. None gives a contract, a reference or a file by its path."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import prometheus_client
from fastapi import APIRouter, Request, Response

from riido import __version__
from riido.batch.shelves import task_key
from riido.batch.workers.candidates import Settings
from riido.core import records
from riido.remote.messages import BatchRequest, Health, TaskIdentity, TaskList, VerifyRequest
from riido.server import answers
from riido.server.description import body_of, failures
from riido.server.metrics import Metrics
from riido.server.verifying import Verifying, read_body
from riido.server.workforce import Workforce
from riido.task import starting_source
from riido.task.catalog import TaskFolder
from riido.task.checkout import source_of
from riido.task.definition import Definition
from riido.task.loading import DEFINITION_FILE, load, read_lock
from riido.task.spec import Spec
from riido.verify.sealed.folders import withholding_errors_of
from riido.verify.verdict import Verdict

_ARCHIVE = "application/gzip"
# Each of these holds a whole source in memory.
_TASKS_READ_AT_ONCE = 2


def for_verdicts(verifying: Verifying) -> APIRouter:
    router = APIRouter(tags=["verdicts"], responses=failures(408, 413, 422, 429, 503))

    @router.post(
        "/verify", response_model=Verdict, responses=failures(404, 409), openapi_extra=body_of(VerifyRequest)
    )
    async def verify(request: Request) -> Response:
        """Judge one patch. Every verdict comes with 200, also a rejection or an unknown."""
        [outcome] = await verifying.outcomes(request, [await read_body(request, VerifyRequest)])
        return answers.of_outcome(outcome)

    @router.post("/verify/batch", response_model=answers.BatchAnswer, openapi_extra=body_of(BatchRequest))
    async def verify_batch(request: Request) -> Response:
        """Judge many patches. Each gets a verdict, or the error that it would get alone."""
        asked = await read_body(request, BatchRequest)
        return answers.of_outcomes(await verifying.outcomes(request, asked.candidates))

    return router


def _identity(folder: Path, settings: Settings) -> TaskIdentity:
    lock = read_lock(folder)
    definition = records.read_toml(folder / DEFINITION_FILE, Definition)
    return TaskIdentity(
        id=lock.id,
        lock=records.digest(lock),
        key=task_key(lock, settings),
        partition=definition.partition,
        withholds=definition.is_sealed and not settings.show_sealed,
    )


def _packed_source(folder: Path) -> bytes:
    return starting_source.pack(source_of(load(folder)))


def for_tasks(tasks: TaskFolder, settings: Settings) -> APIRouter:
    router = APIRouter(tags=["tasks"], responses=failures(503))
    of_one = failures(404, 409, 422)
    reading = asyncio.Semaphore(_TASKS_READ_AT_ONCE)

    @contextmanager
    def folder_of(task: str) -> Iterator[Path]:
        folder = tasks.locate(task)
        with withholding_errors_of(folder, show_sealed=settings.show_sealed):
            yield folder

    @router.get("/tasks", response_model=TaskList)
    def list_tasks() -> Response:
        """The id of each task."""
        return answers.of_record(TaskList(tasks=tasks.ids()))

    @router.get("/tasks/{task}", response_model=TaskIdentity, responses=of_one)
    def identify(task: str) -> Response:
        """The digests by which a client knows that a task is the one that it expects."""
        with folder_of(task) as folder:
            return answers.of_record(_identity(folder, settings))

    @router.get("/tasks/{task}/spec", response_model=Spec, responses=of_one)
    async def spec(task: str) -> Response:
        """All that an agent may be told."""
        async with reading:
            with folder_of(task) as folder:
                return answers.of_record((await asyncio.to_thread(load, folder)).spec())

    @router.get(
        "/tasks/{task}/source",
        response_class=Response,
        responses={200: {"content": {_ARCHIVE: {}}}, **of_one},
    )
    async def source(task: str) -> Response:
        """The source that an agent starts from, as a .tar.gz file."""
        async with reading:
            with folder_of(task) as folder:
                return Response(await asyncio.to_thread(_packed_source, folder), media_type=_ARCHIVE)

    return router


def for_operators(workforce: Workforce, most_waiting: int, metrics: Metrics) -> APIRouter:
    router = APIRouter(tags=["operation"])

    @router.get("/health", response_model=Health)
    async def health() -> Response:
        """It needs no token, and answers however full the queue is."""
        jobs = workforce.jobs
        state = Health(
            status="ok" if jobs else "no_workers",
            riido=__version__,
            running=workforce.backlog.running,
            waiting=workforce.backlog.waiting,
            most_waiting=most_waiting,
            jobs=jobs,
        )
        return answers.of_record(state)

    @router.get(
        "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}, **failures()}
    )
    async def prometheus_metrics() -> Response:
        """In Prometheus's text format."""
        text = prometheus_client.generate_latest(metrics.registry)
        return Response(text, media_type=prometheus_client.CONTENT_TYPE_LATEST)

    return router
