"""A real scheduler and two worker processes, all on loopback."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from samples import file_contents, write_textures

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.filterwarnings("ignore")
SMALL = ("--recipe", "small.toml")


@pytest.fixture
def cluster(tmp_path):
    options = {
        "n_workers": 0,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(**options) as scheduler, distributed.Client(scheduler) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += [
            "--nthreads=1",
            "--no-nanny",
            "--no-dashboard",
            "--host=127.0.0.1",
            "--dashboard-address=127.0.0.1:0",
        ]
        workers = [
            subprocess.Popen(command, cwd=tmp_path.parent, stderr=subprocess.DEVNULL)
            for _ in range(2)
        ]
        try:
            client.wait_for_workers(2, timeout=120)
            yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_local_result(akic, cluster):
    client, workers = cluster
    write_textures(Path("data"), train=600, test=3)
    finished = threading.Event()

    def kill_one_while_encoding():
        while not finished.is_set() and not list(Path("shared").glob("vectors-*/[!.]*")):
            time.sleep(0.002)
        workers[0].kill()
        return not finished.is_set()

    with distributed.get_task_stream(client) as tasks, ThreadPoolExecutor(1) as pool:
        killed = pool.submit(kill_one_while_encoding)
        try:
            outcome = akic(
                "train",
                "data",
                "-o",
                "far",
                "--cache",
                "shared",
                "--scheduler",
                client.scheduler.address,
                *SMALL,
            )
        finally:
            finished.set()
    assert outcome.status == 0 and killed.result()
    assert len({task["worker"] for task in tasks.data}) == 2
    assert akic("train", "data", "-o", "near", *SMALL).status == 0
    assert file_contents("far") == file_contents("near")
    assert not list(Path("shared").glob("scratch-*"))


def test_a_worker_that_cannot_see_the_files_says_so(akic, cluster, textures):
    def unmount(folder=str(textures)):
        exists = Path.exists
        Path.exists = lambda path: not str(path).startswith(folder) and exists(path)

    cluster[0].run(unmount)
    status, _, err = akic(
        "train", textures, "-o", "m", "--scheduler", cluster[0].scheduler.address, *SMALL
    )
    assert status == 2 and "a worker cannot see" in err and "same path" in err
