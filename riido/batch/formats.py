"""The files of a batch."""

from riido.batch.predictions import MultiPrediction, Prediction
from riido.batch.results import BatchResult
from riido.batch.summary import BatchSummary

FORMATS: dict[str, object] = {
    "prediction": Prediction | MultiPrediction,
    "batch-result": BatchResult,
    "batch-summary": BatchSummary,
}
