import csv
import io
import mimetypes
import re
import sqlite3
from contextlib import closing

import pytest
from flask.testing import FlaskClient
from PIL import Image

import akic
from akic.retrieval import build_index, server
from akic.retrieval.server import UPLOAD_BYTES, create_app


class ClientWithToken(FlaskClient):
    def open(self, path, *, query_string=None, **options):
        query = {"token": "secret"} | (query_string or {})
        return super().open(path, query_string=query, **options)


@pytest.fixture
def connect(tmp_path):
    def connected(index):
        app = create_app(index, tmp_path / "marks", "secret")
        app.test_client_class = ClientWithToken
        return app.test_client()

    return connected


def start(client, row, label=None, **marks):
    path = f"/api/searches/{client.post('/api/searches', json={'row': row}).json['number']}"
    for kind, rows in marks.items():
        for marked in rows:
            client.post(f"{path}/mark", json={"row": marked, "mark": kind})
    if label:
        client.post(f"{path}/label", json={"label": label})
    return path


def test_marks_rounds_and_undoing_survive_a_restart(connect, index):
    client = connect(index)
    path = start(client, 0, relevant=[1], irrelevant=[20, 30], cleared=[30])
    first, second = client.get(path).json, client.post(f"{path}/round").json
    assert first["marks"] == {"1": True, "20": False} and len(first["questions"]) == 20
    assert second["round"] == 2 and second["cards"][-1]["row"] == 20
    assert connect(index).get(path).json == second
    assert connect(index).post(f"{path}/undo").json == first


def test_marks_follow_their_images_through_moves_edits_and_removal(
    connect, index, folder, tmp_path
):
    path, files = start(connect(index), 0, relevant=[1, 2], irrelevant=[20]), index.paths
    files[1].rename(folder / "z.png")
    files[2].write_bytes(files[2].read_bytes() + b"edited")
    files[20].rename(tmp_path / "away.png")
    changed = build_index(folder, earlier=index)
    marks = connect(changed).get(path).json["marks"]
    assert {changed.paths[int(row)] for row in marks} == {folder / "z.png", files[2]}
    (tmp_path / "away.png").rename(files[20])
    assert len(connect(build_index(folder, earlier=index)).get(path).json["marks"]) == 3


@pytest.mark.parametrize(
    "names", [("across", "dots"), ("group", "split"), ("label", "a, b"), ("file", "path")]
)
def test_exported_labels_are_read_back_as_they_were_marked(names, connect, index, folder, tmp_path):
    client = connect(index)
    start(client, 0, names[0], relevant=[1], irrelevant=[12])
    start(client, 12, names[1], irrelevant=[30])
    (tmp_path / "labels.csv").write_bytes(client.get("/labels.csv").data)
    dataset = akic.Dataset.open(folder, tmp_path / "labels.csv")
    assert dataset.paths == [index.paths[row] for row in (0, 1, 12, 30)]
    assert dataset.labels[:, list(map(dataset.classes.index, names))].tolist() == [
        [1, 0],
        [1, 0],
        [-1, 1],
        [0, -1],
    ]


def test_names_stay_text_in_both_exports(connect, folder, index):
    index.paths[0].rename(folder / "=1+1.png")
    client = connect(build_index(folder, earlier=index))
    path = start(client, 0, "@sum(A1)", irrelevant=[20])
    labels, ranking = (
        list(csv.reader(io.StringIO(client.get(url).text)))
        for url in ("/labels.csv", f"{path}/ranking.csv")
    )
    assert labels[:2] == [["file", "'@sum(A1)"], ["./=1+1.png", "1"]]
    assert ranking[1][:2] == ["1", "./=1+1.png"] and ranking[-1][3] == "not relevant"


def test_an_upload_is_a_query_that_is_kept(connect, index, textures):
    content = next((textures / "test/dots").iterdir()).read_bytes()
    number = (
        connect(index)
        .post("/api/searches", data={"image": (io.BytesIO(content), "../q.png")})
        .json["number"]
    )
    client = connect(index)
    assert client.get(f"/api/searches/{number}").json["cards"][0]["name"].startswith("dots/")
    assert client.get(f"/api/searches/{number}/query").mimetype == "image/jpeg"


def test_bad_requests_get_a_message(connect, index):
    client = connect(index)
    refused = client.post("/api/searches", data={"image": (io.BytesIO(b"text"), "a.png")})
    assert refused.status_code == 400 and refused.json["error"].startswith("a.png: not an image")
    large = {
        "CONTENT_LENGTH": str(UPLOAD_BYTES + 1),
        "CONTENT_TYPE": "multipart/form-data; boundary=b",
    }
    assert client.post("/api/searches", environ_overrides=large).status_code == 413
    assert client.post("/api/searches", json={"row": "0"}).status_code == 400
    assert client.post(f"{start(client, 0)}/label", json={"label": " "}).status_code == 400
    for url in (
        "/thumbnails/36",
        "/thumbnails/-1",
        "/static/../_marks.py",
        f"/api/searches/{10**30}",
    ):
        assert client.get(url).status_code == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://localhost:9"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_hosts_and_origins_are_refused(headers, connect, index):
    client = connect(index)
    assert client.get("/thumbnails/0", headers={"Origin": "http://localhost"}).status_code == 200
    assert client.get("/thumbnails/0", headers=headers).status_code in (400, 403)
    assert client.post("/api/searches", json={"row": 0}, headers=headers).status_code in (400, 403)


def test_missing_and_unreadable_images_get_a_placeholder(connect, index):
    index.paths[0].unlink()
    index.paths[1].write_text("private text")
    missing, unreadable = (connect(index).get(f"/thumbnails/{row}").text for row in (0, 1))
    assert (
        "is missing" in missing and "cannot be read" in unreadable and "private" not in unreadable
    )


def test_another_file_is_never_taken_for_marks(connect, index, tmp_path):
    with closing(sqlite3.connect(tmp_path / "marks")) as database:
        database.execute("CREATE TABLE own (a)")
    for content in ((tmp_path / "marks").read_bytes(), b"some notes" * 99):
        (tmp_path / "marks").write_bytes(content)
        with pytest.raises(akic.InputError, match="not a file of marks"):
            connect(index)
        assert (tmp_path / "marks").read_bytes() == content


def test_nothing_but_the_script_and_style_is_served_without_the_secret(connect, index):
    client = connect(index)
    start(client, 0, relevant=[1])
    stranger = FlaskClient(client.application)
    for rule in client.application.url_map.iter_rules():
        if rule.endpoint != "pages.asset":
            path = re.sub(r"<any.*>", "undo", re.sub(r"<int:\w+>", "1", rule.rule))
            ask = stranger.post if "POST" in rule.methods else stranger.get
            for token in ("", "?token=", "?token=secre", "?token=\u732b"):
                assert ask(path + token).status_code == 403
    assert client.get("/api/searches/1").json["marks"] == {"1": True}
    with client.get("/") as page:
        assert page.status_code == 200 and "Set-Cookie" not in page.headers


def test_the_script_has_its_own_type_whatever_the_system_says(connect, index, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda *_: ("text/plain", None))
    with connect(index).get("/static/page.js") as script:
        assert script.mimetype == "text/javascript"


def test_pages_hold_every_image_once(connect, index, monkeypatch):
    monkeypatch.setattr(server, "_PAGE", 8)
    client = connect(index)
    for path, order in (
        ("/api/collection", ""),
        ("/api/collection", "name"),
        (start(client, 0), ""),
    ):
        pages = [client.get(path, query_string={"page": n, "order": order}).json for n in range(7)]
        assert [page["page"] for page in pages] == [1, 1, 2, 3, 4, 5, 5]
        rows = [card["row"] for page in pages[1:6] for card in page["cards"]]
        assert sorted(rows) == list(range(36)) and (rows == sorted(rows)) == (order == "name")


def test_an_enlarged_image_has_more_than_a_thumbnails_detail(connect, index):
    Image.new("RGB", (900, 600)).save(index.paths[0])
    for query, width in (({}, 320), ({"large": ""}, 900)):
        picture = connect(index).get("/thumbnails/0", query_string=query).data
        assert Image.open(io.BytesIO(picture)).width == width


def test_the_rest_of_a_round_is_marked_and_undone_at_once(connect, index):
    client = connect(index)
    other = start(client, 30, relevant=[31])
    asked = [card["row"] for card in client.get(start(client, 0)).json["questions"]]
    path = start(client, 0, relevant=asked[:2])
    marks = client.post(f"{path}/rest", json={"mark": "irrelevant"}).json["marks"]
    assert marks == {str(row): row in asked[:2] for row in asked}
    assert [len(client.post(f"{path}/undo").json["marks"]) for _ in range(4)] == [2, 1, 0, 0]
    assert client.get(other).json["marks"] == {"31": True}


def test_a_file_of_marks_that_is_cut_short_is_refused(connect, index, tmp_path):
    client = connect(index)
    start(client, 0, relevant=range(1, 12))
    whole = (tmp_path / "marks").read_bytes()
    for size in (0, 1, 50, 4096, len(whole) - 4096, len(whole) - 300, len(whole) - 1):
        (tmp_path / "marks").write_bytes(whole[:size])
        assert "damaged" in client.get("/labels.csv").json["error"]
        with pytest.raises(akic.InputError, match="damaged"):
            connect(index)
        assert (tmp_path / "marks").read_bytes() == whole[:size]


def test_marks_that_vanish_under_the_server_are_missed_and_not_made_anew(connect, index, tmp_path):
    client = connect(index)
    (tmp_path / "marks").unlink()
    assert "cannot use" in client.get("/labels.csv").json["error"]
    assert not (tmp_path / "marks").exists()
