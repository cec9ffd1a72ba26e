"""The search page's web application. It serves its own page, and pictures by row number.

Every request but those for the page's script and style must carry the secret from the printed
address. It is never put in a cookie, which a browser would also send to other ports of this host.
"""

import secrets
from pathlib import Path
from typing import Any, Literal

from flask import Blueprint, Flask, Response, abort, current_app, request, send_from_directory
from werkzeug.exceptions import HTTPException

from akic._errors import InputError
from akic._records import checked
from akic.io.images import thumbnail
from akic.retrieval._index import Index
from akic.retrieval._marks import Item, Marks, Search
from akic.retrieval._sessions import Sessions

UPLOAD_BYTES = 64 * 2**20
_THUMBNAIL, _ENLARGED, _PAGE, _LONGEST_LABEL = 320, 2048, 60, 200
# Not from `mimetypes`, which on Windows repeats whatever the registry says.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_TYPES[".svg"] = "image/svg+xml"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # Row numbers change when the index does, so nothing may be kept under them.
    "Cache-Control": "no-store",
}
_PLACEHOLDER = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 160 120">
<rect width="160" height="120" fill="#ddd"/>
<text x="80" y="64" text-anchor="middle" font-family="sans-serif" font-size="11">{}</text></svg>"""

pages = Blueprint("pages", __name__)
Json = dict[str, Any]


def _sessions() -> Sessions:
    sessions: Sessions = current_app.extensions["sessions"]
    return sessions


def _search(number: int) -> Search:
    found = _sessions().marks.searches(min(number, 2**62))
    return found[0] if found else abort(404, "no such search")


def _field(name: str, kind: type) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or type(body.get(name)) is not kind:
        raise InputError(f"the request needs {name!r}")
    return body[name]


def _row(row: int) -> int:
    return row if 0 <= row < len(_sessions().index) else abort(404, "no such image")


def _cards(rows: Any) -> list[Json]:
    return [{"row": int(row), "name": _sessions().index.names[row]} for row in rows]


def _paged(rows: Any, *, mixed: bool = False) -> Json:
    """Return the page that the request asks for. Each `mixed` page is an even sample of all."""
    count = max(1, -(-len(rows) // _PAGE))
    number = min(max(request.args.get("page", 1, int), 1), count)
    shown = rows[number - 1 :: count] if mixed else rows[(number - 1) * _PAGE : number * _PAGE]
    return {"cards": _cards(shown), "page": number, "pages": count, "total": len(rows)}


@pages.before_app_request
def refuse_other_sites() -> None:
    """Flask has checked the Host. This stops a page of another site from using the browser."""
    own = request.host_url.rstrip("/")
    foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if request.headers.get("Origin", own) != own or (foreign and request.path != "/"):
        abort(403, "requests from other sites are refused")


@pages.before_app_request
def require_secret() -> None:
    given, secret = request.args.get("token", ""), current_app.config["TOKEN"]
    if request.endpoint != "pages.asset" and not secrets.compare_digest(given.encode(), secret):
        abort(403, "open the whole address that akic serve printed, with its token")


@pages.after_app_request
def add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


@pages.app_errorhandler(HTTPException)
def refusal(error: HTTPException) -> tuple[Json, int]:
    return {"error": error.description}, error.code or 500


@pages.app_errorhandler(InputError)
def bad_input(error: InputError) -> tuple[Json, int]:
    return {"error": str(error)}, 400


@pages.get("/static/<name>")
def asset(name: str) -> Response:
    return send_from_directory("static", name, mimetype=_TYPES.get(Path(name).suffix))


@pages.get("/")
def page() -> Response:
    return asset("index.html")


@pages.get("/api/collection")
def collection() -> Json:
    sessions, wanted = _sessions(), request.args.get("name", "").casefold()
    rows = [row for row, name in enumerate(sessions.index.names) if wanted in name.casefold()]
    searches = [
        {"number": own.number, "label": own.label, "marks": len(sessions.marked(own.events))}
        for own in sessions.marks.searches()
        if own.events
    ]
    shown = _paged(rows, mixed=request.args.get("order") != "name")
    return shown | {"searches": searches, "uploadBytes": UPLOAD_BYTES}


def _side() -> int:
    return _ENLARGED if "large" in request.args else _THUMBNAIL


@pages.get("/thumbnails/<int:row>")
def indexed_thumbnail(row: int) -> Response:
    index = _sessions().index
    path = Path(index.root, index.names[_row(row)])
    try:
        return Response(thumbnail(path, _side()), mimetype="image/jpeg")
    except InputError:
        message = "This file cannot be read" if path.exists() else "This file is missing"
        return Response(_PLACEHOLDER.format(message), mimetype="image/svg+xml")


@pages.post("/api/searches")
def start() -> Json:
    if upload := request.files.get("image"):
        return {"number": _sessions().start_from_upload(upload.filename or "", upload.read())}
    return {"number": _sessions().start_from_row(_row(_field("row", int)))}


@pages.get("/api/searches/<int:number>/query")
def query_thumbnail(number: int) -> Response:
    search = _search(number)
    if search.uploaded:
        return Response(thumbnail(_sessions().marks.upload(number), _side()), mimetype="image/jpeg")
    if (row := _sessions().row(search.query)) is None:
        return Response(_PLACEHOLDER.format("No longer indexed"), mimetype="image/svg+xml")
    return indexed_thumbnail(row)


@pages.get("/api/searches/<int:number>")
def state(number: int) -> Json:
    sessions, search = _sessions(), _search(number)
    current = sessions.round(search)
    return _paged(current.ranking) | {
        "label": search.label,
        "round": current.number,
        "questions": _cards(current.questions),
        "marks": sessions.marked(search.events),
        "canUndo": bool(search.events),
        "canAdvance": bool(search.events) and search.events[-1][0] != "round",
    }


@pages.post("/api/searches/<int:number>/<any(mark, rest, round, undo, label):action>")
def change(number: int, action: str) -> Json:
    sessions, search = _sessions(), _search(number)
    if action == "mark":
        kind = checked("mark", _field("mark", str), Literal["relevant", "irrelevant", "cleared"])
        sessions.marks.add(number, kind, [sessions.item(_row(_field("row", int)))])
    elif action == "rest":
        kind = checked("mark", _field("mark", str), Literal["relevant", "irrelevant"])
        marked, asked = sessions.marked(search.events), sessions.round(search).questions.tolist()
        sessions.marks.add(number, kind, [sessions.item(row) for row in asked if row not in marked])
    elif action == "round" and search.events and search.events[-1][0] != "round":
        sessions.marks.add(number, "round", [Item()])
    elif action == "undo":
        sessions.marks.undo(number)
    elif action == "label":
        label = " ".join(_field("label", str).encode(errors="replace").decode().split())
        if not 0 < len(label) <= _LONGEST_LABEL:
            raise InputError(f"a label needs 1 to {_LONGEST_LABEL} characters")
        sessions.marks.rename(number, label)
    return state(number)


def _download(content: bytes, name: str) -> Response:
    headers = {"Content-Disposition": f"attachment; filename={name}"}
    return Response(content, mimetype="text/csv", headers=headers)


@pages.get("/api/searches/<int:number>/ranking.csv")
def ranking(number: int) -> Response:
    return _download(_sessions().ranking_file(_search(number)), "ranking.csv")


@pages.get("/labels.csv")
def labels() -> Response:
    return _download(_sessions().label_file(), "labels.csv")


def create_app(index: Index, marks: Path, token: str) -> Flask:
    """Return the application for an index, for those who know `token`. Marks go to a file."""
    if not index.names:
        raise InputError("this index names no image files, so there is nothing to show")
    app = Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=UPLOAD_BYTES)
    app.config["TOKEN"] = token.encode()
    app.extensions["sessions"] = Sessions(index, Marks(marks))
    app.register_blueprint(pages)
    return app
