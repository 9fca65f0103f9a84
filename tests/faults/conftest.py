from faults.form import SEED, counts


def pytest_sessionfinish(session):
    if hasattr(session.config, "workeroutput"):  # each of xdist's workers has counted by itself
        session.config.workeroutput["faults"] = dict(counts)


def pytest_testnodedown(node):
    counts.update(getattr(node, "workeroutput", {}).get("faults", {}))


def pytest_terminal_summary(terminalreporter):
    if counts:
        terminalreporter.section(f"faults, seed {SEED}")
        for name, count in sorted(counts.items()):
            terminalreporter.line(f"{count:7,}  {name}")
