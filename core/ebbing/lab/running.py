"""Running the forgetting tests, and reporting them."""

import time
from dataclasses import dataclass
from xml.etree import ElementTree

from ebbing.engine.engine import Engine
from ebbing.lab.bench import Bench, bench_for
from ebbing.lab.experiments import EXPERIMENTS, Evidence, Experiment
from ebbing.model.display import visible
from ebbing.model.errors import EbbingError
from ebbing.model.progress import Progress, no_progress


@dataclass(frozen=True)
class Outcome:
    name: str
    title: str
    passed: bool
    evidence: list[Evidence]
    seconds: float


def run_lab(engine: Engine, progress: Progress = no_progress) -> list[Outcome]:
    outcomes = []
    progress("Copying the store", 0, len(EXPERIMENTS))
    with bench_for(engine) as bench:
        for done, experiment in enumerate(EXPERIMENTS):
            progress(experiment.title, done, len(EXPERIMENTS))
            outcomes.append(_run(bench, experiment))
    return outcomes


def lab_summary(outcomes: list[Outcome]) -> str:
    return f"{sum(outcome.passed for outcome in outcomes)} of {len(outcomes)} tests passed, on a copy of the store."


def junit_xml(outcomes: list[Outcome]) -> str:
    failures = sum(not outcome.passed for outcome in outcomes)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", name="ebbing", tests=str(len(outcomes)), failures=str(failures), errors="0"
    )
    for outcome in outcomes:
        case = ElementTree.SubElement(
            suite, "testcase", classname="forgetting", name=outcome.name, time=f"{outcome.seconds:.3f}"
        )
        if not outcome.passed:
            ElementTree.SubElement(case, "failure", message=outcome.title)
        lines = (f"{'ok' if step.passed else 'FAILED'}: {step.expected}: {step.observed}" for step in outcome.evidence)
        ElementTree.SubElement(case, "system-out").text = visible("\n".join(lines))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _run(bench: Bench, experiment: Experiment) -> Outcome:
    started, evidence = time.perf_counter(), list[Evidence]()
    try:
        evidence.extend(experiment.run(bench))
    except EbbingError as error:
        evidence.append(Evidence("The test runs to its end", str(error), False))
    passed = all(step.passed for step in evidence)
    return Outcome(experiment.name, experiment.title, passed, evidence, time.perf_counter() - started)
