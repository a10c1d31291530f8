"""What a server tells Prometheus. No label holds a task's id, since there may be thousands."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from riido.batch.workers.candidates import Outcome
from riido.core.errors import RiidoError
from riido.server.workforce import Workforce

_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900)


class Metrics:
    def __init__(self, workforce: Workforce, most_waiting: int) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._verdicts = Counter(
            "riido_verdicts", "Verdicts given.", ["status", "reason", "cause"], registry=registry
        )
        self._errors = Counter("riido_errors", "Candidates that got no verdict.", ["code"], registry=registry)
        self._responses = Counter("riido_responses", "HTTP responses.", ["status"], registry=registry)
        self.abandoned = Counter("riido_abandoned", "Candidates whose client left.", registry=registry)
        self._seconds = Histogram(
            "riido_answer_seconds", "From acceptance to outcome.", buckets=_SECONDS, registry=registry
        )
        for name, meaning, read in (
            ("riido_running", "Candidates that workers have.", lambda: workforce.backlog.running),
            ("riido_waiting", "Candidates in the queue.", lambda: workforce.backlog.waiting),
            ("riido_most_waiting", "The size of the queue.", lambda: most_waiting),
            ("riido_jobs", "Verdicts that keep the workers busy.", lambda: workforce.jobs),
        ):
            Gauge(name, meaning, registry=registry).set_function(read)

    def count_response(self, status: int) -> None:
        self._responses.labels(status).inc()

    def count_outcome(self, outcome: Outcome, seconds: float) -> None:
        self._seconds.observe(seconds)
        if isinstance(outcome, RiidoError):
            self._errors.labels(outcome.code).inc()
        else:
            self._verdicts.labels(outcome.status, outcome.reason, outcome.cause or "none").inc()
