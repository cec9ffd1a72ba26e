"""What akic replaces, and what it leaves alone."""

import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from akic import InputError
from akic.io import archive
from akic.io.outputs import KINDS, require_outputs, writing, writing_text

posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")


def users_files():
    picture, arrays = io.BytesIO(), io.BytesIO()
    Image.new("RGB", (9, 9)).save(picture, "PNG")
    np.savez(arrays, features=np.eye(3))
    texts = ["path,label\na.png,cat\n", '[{"path": "a.png", "label": "cat"}]', "<svg></svg>"]
    texts.append("<!doctype html><title>My thesis</title>")
    return [picture.getvalue(), arrays.getvalue(), *map(str.encode, texts)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_of_the_users_is_never_replaced(tmp_path, kind):
    for content in users_files():
        (path := tmp_path / "theirs").write_bytes(content)
        with pytest.raises(InputError, match=f"is no {kind} file"):
            require_outputs([(path, kind)])
        with pytest.raises(InputError, match=f"is no {kind} file"), writing(path, kind):
            pass
        assert path.read_bytes() == content


def test_a_model_replaces_a_model_or_an_empty_file_but_no_index(tmp_path):
    (path := tmp_path / "m.npz").touch()
    archive.save(path, "classification", 1)
    archive.save(path, "mil", 2)
    with pytest.raises(InputError, match="is no index"):
        archive.save(path, "retrieval", 3)
    assert archive.load(path) == 2


def test_an_input_or_a_second_output_is_refused_under_any_name(tmp_path):
    archive.save(path := tmp_path / "m.npz", "mil", 1)
    (other := tmp_path / "other.npz").hardlink_to(path)
    with pytest.raises(InputError, match="also an input"):
        require_outputs([(other, "model"), (None, "report")], [None, tmp_path / "absent", path])
    with pytest.raises(InputError, match="two outputs"):
        require_outputs([(tmp_path / "new", "model"), (tmp_path / "new", "report")])


def test_a_failure_leaves_the_old_file_whole(tmp_path):
    (path := tmp_path / "p.csv").write_bytes(b"path,label,error\n")
    with pytest.raises(ZeroDivisionError), writing_text(path, "predictions") as file:
        file.write(str(1 / 0))
    assert [p.read_bytes() for p in tmp_path.iterdir()] == [b"path,label,error\n"]


@posix
def test_links_modes_and_write_protection_are_respected(tmp_path):
    archive.save(path := tmp_path / "m.npz", "mil", 1)
    path.chmod(0o640)
    os.utime(path, (0, 0))
    (link := tmp_path / "latest.npz").symlink_to(path)
    archive.save(link, "mil", 2)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640 and path.stat().st_mtime > 0
    path.chmod(0o440)
    with pytest.raises(InputError, match="write-protected"):
        archive.save(link, "mil", 3)
    assert archive.load(path) == 2


@posix
def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    require_outputs([(pipe, "model")])
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        archive.save(pipe, "mil", 7)
        (copy := tmp_path / "copy").write_bytes(received.result())
    assert pipe.is_fifo() and archive.load(copy) == 7


@posix
def test_standard_output_that_is_appended_to_a_file_keeps_what_was_there(tmp_path):
    (log := tmp_path / "log").write_text("before\n")
    code = (
        "from akic.io.outputs import *\nwith writing('/dev/stdout', 'report') as f: f.write(b'x')"
    )
    with log.open("ab") as file:
        subprocess.run([sys.executable, "-c", code], stdout=file, check=True)
    assert log.read_text() == "before\nx"
