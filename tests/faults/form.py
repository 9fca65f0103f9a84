"""How hard the harness tries, and what it counts."""

import os
from collections import Counter

LONG = os.environ.get("EBBING_FAULTS") == "long"
SEED = int(os.environ.get("EBBING_FAULTS_SEED", "0"))
counts = Counter()


def times(quick, long):
    return long if LONG else quick
