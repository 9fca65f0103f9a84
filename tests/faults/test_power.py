"""The power fails before each sync, with none of what was unsynced on the disk, or with a seeded part of it."""

import random
import shutil
import sys

import pytest

from faults import power
from faults.form import SEED, counts, times
from faults.power_works import ALL_WORKS, careless_writing, check_image, scene_for
from support.files import sql

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs LD_PRELOAD")]


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    return power.compiled_shim(tmp_path_factory.mktemp("shim"))


def recorded(shim, work, folder):
    scene, script = scene_for(work, folder / "scene"), folder / "work.py"
    script.write_text(f"from faults.power_works import run\nrun{work.__name__, str(scene.folder), scene.before}")
    return scene, power.record(shim, scene.folder, script)


def cut(work, scene, moment, chance=None):
    shutil.rmtree(scene.folder)
    moment.write_image(scene.folder, chance)
    check_image(work, scene, moment.promises)


@pytest.mark.parametrize("work", ALL_WORKS, ids=lambda work: work.__name__)
def test_a_power_cut_loses_nothing_acknowledged_and_never_looks_like_tampering(tmp_path, shim, work):
    scene, moments = recorded(shim, work, tmp_path)
    step = times(len(moments) // 5 + 1, 1)
    for number in range(len(moments) - 1, -1, -step):
        for trial in range(times(2, 3)):
            print(f"before sync {number} of {len(moments) - 1}, trial {trial}")
            cut(work, scene, moments[number], random.Random(f"{SEED} {number} {trial}") if trial else None)
            counts[f"power cuts in {work.__name__}"] += 1


def test_a_store_that_does_not_sync_is_caught_losing_writes(tmp_path, shim):
    scene, moments = recorded(shim, careless_writing, tmp_path)
    last = moments[-1]
    as_killed = last._replace(versions={inode: versions[-1:] for inode, versions in last.versions.items()})
    cut(careless_writing, scene, as_killed)
    shutil.rmtree(scene.folder)
    last.write_image(scene.folder)
    stored = {text for (text,) in sql(scene.path, "SELECT text FROM revisions")}
    assert {text for _, _, text in last.promises} - stored
    with pytest.raises(AssertionError):
        cut(careless_writing, scene, last)
