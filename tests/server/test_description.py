"""Requests that are generated from the OpenAPI description get the answers that it describes, and no 500."""

import hypothesis
import pytest
import schemathesis
from hypothesis import strategies
from schemathesis import checks

from tests.samples import WRONG, patch

OPERATIONS = [
    *(("POST", path) for path in ("/verify", "/verify/batch")),
    *(("GET", f"/tasks/{{task}}{rest}") for rest in ("", "/spec", "/source")),
    *(("GET", path) for path in ("/tasks", "/health", "/metrics")),
]
CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def description(server):
    return schemathesis.openapi.from_url(f"{server.url}/openapi.json")


def test_every_route_is_described_and_tried(server, description):
    paths = description.raw_schema["paths"]
    assert {(method.upper(), path) for path in paths for method in paths[path]} == set(OPERATIONS)
    assert b"/openapi.json" in server.ask("/docs")[1]


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
def test_generated_requests(description, method, path):
    operation = description[path][method]
    cases = operation.as_strategy()
    if method == "POST":
        cases |= operation.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE)

    @hypothesis.settings(max_examples=25, suppress_health_check=list(hypothesis.HealthCheck))
    @hypothesis.given(cases, strategies.sampled_from([None, "twice", "unlocked"]))
    def run(case, task):
        # A random id names no task, so most requests would end there.
        if task and case.path_parameters:
            case.path_parameters["task"] = task
        if task and isinstance(case.body, dict) and "task" in case.body:
            case.body["task"] = task
        case.call_and_validate(checks=CHECKS)

    run()


def test_a_damaged_patch_gets_a_verdict(description):
    whole = patch(WRONG).decode()
    places = strategies.integers(0, whole.index("@@") + 20)

    @hypothesis.settings(max_examples=15)
    @hypothesis.given(places, strategies.text(min_size=1, max_size=8))
    def run(place, added):
        case = description["/verify"]["POST"].Case(body={"task": "twice", "patch": whole[:place] + added})
        assert case.call_and_validate(checks=CHECKS).json()["status"] == "rejected"

    run()
