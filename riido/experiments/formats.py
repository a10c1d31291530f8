"""The files of experiments, for `riido schema`."""

from riido.experiments.agents.command import AgentReport
from riido.experiments.analysis.summary import Summary
from riido.experiments.counts.history import History
from riido.experiments.counts.tally import Counts
from riido.experiments.ledger.results import Results
from riido.experiments.plan.experiment import Experiment
from riido.experiments.plan.plans import ChildPlan, Manifest
from riido.experiments.run.router import RouterAnswer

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
