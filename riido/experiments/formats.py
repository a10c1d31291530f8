"""The files of experiments, for `riido schema`."""

from riido.experiments.agents.command import AgentReport
from riido.experiments.analysis.summary import ExperimentSummary
from riido.experiments.counts.history import History
from riido.experiments.counts.tally import Counts
from riido.experiments.ledger.results import ExperimentResults
from riido.experiments.plan.experiment_file import Experiment
from riido.experiments.plan.manifest import ChildPlan, Manifest
from riido.experiments.run.router import RouterAnswer

FORMATS: dict[str, type] = {
    "experiment": Experiment,
    "manifest": Manifest,
    "child-plan": ChildPlan,
    "results": ExperimentResults,
    "experiment-report": ExperimentSummary,
    "agent-report": AgentReport,
    "router-answer": RouterAnswer,
    "history": History,
    "counts": Counts,
}
