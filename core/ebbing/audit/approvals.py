"""Checking requests for approval. An erased one leaves no row, so a missing row is no fault."""

from collections.abc import Iterator

from ebbing.audit.report import Problem
from ebbing.engine.approvals import is_signed
from ebbing.engine.transaction import Reading
from ebbing.storage import approvals


def approval_problems(reading: Reading) -> Iterator[Problem]:
    for request in approvals.every(reading.connection):
        if not is_signed(reading, request):
            yield Problem("approval", str(request.number), "was altered or forged")
