"""The files of experiments, for `riido schema`."""

from riido.experiments.agents.command import AgentReport
from riido.experiments.counts import Counts
from riido.experiments.experiment import Experiment
from riido.experiments.history import History
from riido.experiments.plans import ChildPlan, Manifest
from riido.experiments.results import Results
from riido.experiments.router import RouterAnswer
from riido.experiments.summary import Summary

FORMATS: dict[str, type] = {
    "experiment": Experiment,
    "manifest": Manifest,
    "child-plan": ChildPlan,
    "results": Results,
    "experiment-report": Summary,
    "agent-report": AgentReport,
    "router-answer": RouterAnswer,
    "history": History,
    "counts": Counts,
}
