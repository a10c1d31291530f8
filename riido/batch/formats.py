"""The files of a batch."""

from riido.batch.predictions import Prediction
from riido.batch.results import Result
from riido.batch.summary import Summary

FORMATS: dict[str, type] = {"prediction": Prediction, "batch-result": Result, "batch-summary": Summary}
