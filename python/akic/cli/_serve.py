"""akic serve"""

import logging
import secrets
from pathlib import Path

import click

from akic._errors import InputError, import_extra
from akic._progress import say
from akic.cli import _options as o


@click.command()
@o.index_file
@o.text("--port", metavar="N", type=click.IntRange(0, 65535), default=8765, help="0 takes any.")
@o.path("--marks", help="Where marks are kept, in place of INDEX.marks.")
def serve(index_file: Path, port: int, marks: Path | None) -> None:
    """Search an index in the browser, and mark what is relevant.

    Only this machine can reach the page.
    """
    import_extra("flask", "serve")
    waitress = import_extra("waitress", "serve")
    from akic.retrieval import Index
    from akic.retrieval.server import UPLOAD_BYTES, create_app

    marks = marks or index_file.with_name(f"{index_file.name}.marks")
    token = secrets.token_hex(24)
    app = create_app(Index.load(index_file), marks, token)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Thumbnails always queue.
    try:
        server = waitress.create_server(
            app, host="127.0.0.1", port=port, max_request_body_size=UPLOAD_BYTES
        )
    except OSError as error:
        raise InputError(
            f"cannot use port {port}: {error.strerror}; choose another with --port"
        ) from error
    address = f"http://127.0.0.1:{server.effective_port}/?token={token}"
    print(f"Open {address} and stop with Ctrl-C.", flush=True)
    say(f"Marks are kept in {marks}.")
    server.run()
