"""The app factory."""

from starlette.routing import BaseRoute
from starlette.types import ASGIApp

from searchnb.server import api, workbench
from searchnb.server.access import Access
from searchnb.server.reporting import Reporting, start_log
from searchnb.server.routing import Router
from searchnb.server.service import Service
from searchnb.server.settings import Settings


def all_routes(service: Service) -> list[BaseRoute]:
    return [*api.routes(service), *workbench.routes(service)]


def create_app(settings: Settings, metrics_folder: str | None = None) -> ASGIApp:
    """One worker's app. The collection must exist. Workers share their metrics in the folder."""
    start_log()
    service = Service(settings, metrics_folder)
    router = Router(all_routes(service), redirect_slashes=False, lifespan=service.running)
    return Reporting(Access(router, settings), service.metrics, settings.log_all)
