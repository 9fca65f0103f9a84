"""Results as JUnit XML, for a build server."""

import re
from xml.etree import ElementTree

from ebbing.lab.results import Result, Results
from ebbing.model.display import visible


def junit_xml(results: Results) -> str:
    root = ElementTree.Element("testsuites")
    failures, missing = (str(len(results.having(status))) for status in (Result.FAILED, Result.MISSING))
    suite = ElementTree.SubElement(
        root, "testsuite", name="ebbing", tests=str(len(results.tests)), failures=failures, errors="0", skipped=missing
    )
    for outcome in results.tests:
        classname = "scenarios" if outcome.scenario else "forgetting"
        case = ElementTree.SubElement(
            suite, "testcase", classname=classname, name=outcome.name, time=f"{outcome.seconds:.3f}"
        )
        if outcome.status is Result.FAILED:
            ElementTree.SubElement(case, "failure", message=_for_xml(outcome.title))
        elif outcome.missing:
            ElementTree.SubElement(case, "skipped", message=f"Missing: {outcome.missing}")
        ElementTree.SubElement(case, "system-out").text = _for_xml("\n".join(map(str, outcome.evidence)))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _for_xml(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", visible(text))
