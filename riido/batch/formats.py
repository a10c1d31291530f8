"""The files of a batch."""

from riido.batch.predictions import Prediction
from riido.batch.results import BatchResult
from riido.batch.summary import BatchSummary

FORMATS: dict[str, type] = {
    "prediction": Prediction,
    "batch-result": BatchResult,
    "batch-summary": BatchSummary,
}
