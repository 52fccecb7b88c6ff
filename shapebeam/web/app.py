"""Putting the server together, and running it."""

import asyncio
import socket
from collections.abc import Callable
from pathlib import Path

import numpy as np
import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from shapebeam.base.errors import ShapebeamError, UsageError
from shapebeam.base.storage import Location
from shapebeam.web import models
from shapebeam.web.guard import Guard, is_loopback
from shapebeam.web.routes import api
from shapebeam.web.routes.searching import answer_for
from shapebeam.web.served import ServedCollection

_PLAINLY = {"k": "the number of hits must be a whole number from 1 to 200", "id": "that is not the id of a shape"}


def make_app(collection: Location, token: str | None = None, device: str = "auto", edit: bool = False) -> FastAPI:
    # FastAPI's own pages for the description load scripts from outside.
    app = FastAPI(title="shapebeam", docs_url=None, redoc_url=None)
    app.state.served = served = ServedCollection(collection, device, edit)
    app.state.decoding = asyncio.Semaphore(2)  # A large picture takes gigabytes.
    if len(served.newest().collection):  # So that the first visitor does not wait for the model.
        answer_for(served.newest(), np.zeros(1, int), models.Ranking())

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.exception_handler(ShapebeamError)
    async def refuse(_: Request, error: ShapebeamError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422 if isinstance(error, UsageError) else 503)

    @app.exception_handler(RequestValidationError)
    async def explain(_: Request, error: RequestValidationError) -> JSONResponse:
        problem = error.errors()[0]
        name = next((step for step in reversed(problem["loc"]) if isinstance(step, str)), "")
        return JSONResponse({"detail": _PLAINLY.get(name) or f"{name}: {problem['msg'].lower()}"}, 422)

    app.include_router(api)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    app.add_middleware(Guard, token=token)
    return app


def serve(
    collection: Location,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    device: str = "auto",
    edit: bool = False,
    ready: Callable[[str], None] = print,
) -> None:
    """Serve the page and the API until interrupted. `ready` is given the address once it answers.

    With `edit`, visitors may correct the collection.
    """
    if not (token or is_loopback(host)):
        raise UsageError(f"serving on {host!r} needs a token; set SHAPEBEAM_TOKEN to a long random text")
    app = make_app(collection, token, device, edit)
    with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False, ws="none")).run([listener])
