from faults.form import SEED, counts


def pytest_terminal_summary(terminalreporter):
    if counts:
        terminalreporter.section(f"faults, seed {SEED}")
        for name, count in sorted(counts.items()):
            terminalreporter.line(f"{count:7,}  {name}")
