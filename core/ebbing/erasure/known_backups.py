"""Where this account has put backups of a store. Kept outside it, so that a restore does not forget them."""

import json
from pathlib import Path

from filelock import FileLock

from ebbing import home
from ebbing.engine.engine import Engine
from ebbing.model.errors import StoreFileError
from ebbing.model.moments import Moment


def known_backups(engine: Engine) -> dict[Path, Moment]:
    """Each with the time it was made, oldest first."""
    file = _file(engine)
    try:
        listed = json.loads(file.read_bytes())["backups"]
        return {Path(path): int(made) for path, made in sorted(listed.items(), key=lambda item: item[1])}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise StoreFileError(
            f"The list of backups {file} cannot be read ({error}). Delete it to start anew."
        ) from error


def note_backup(engine: Engine, path: Path, made: Moment | None) -> None:
    """With no time, it is taken off the list."""
    file = _file(engine)
    try:
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(file.parent / "backups.lock", mode=0o600):
            listed = {str(known): at for known, at in {**known_backups(engine), path: made}.items() if at is not None}
            home.write_privately(file, json.dumps({"version": 1, "backups": listed}))
    except OSError as error:
        raise StoreFileError(f"The list of backups {file} cannot be written: {error.strerror}.") from error


def _file(engine: Engine) -> Path:
    return engine.data / "backups" / f"{engine.store_id}.json"
