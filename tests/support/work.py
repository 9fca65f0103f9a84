"""Counting work, which unlike time is the same on every machine."""


def sql_steps(engine, call):
    """How many instructions SQLite runs for the call, which joins one transaction."""
    steps = []
    with engine.write() as tx:
        tx.tables._db.connection.set_progress_handler(lambda: steps.append(None), 1)
        try:
            call()
        finally:
            tx.tables._db.connection.set_progress_handler(None, 1)
    return len(steps)
