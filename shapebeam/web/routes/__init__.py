"""The API. It takes uploads and row ids, never a path or a URL to read."""

from fastapi import APIRouter

from shapebeam.web.routes import browsing, editing, overviews, searching

api = APIRouter(prefix="/api")
for _module in (searching, browsing, overviews, editing):
    api.include_router(_module.routes)
