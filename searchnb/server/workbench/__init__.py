"""The workbench: its page, and the routes that only that page calls."""

from starlette.routing import BaseRoute

from searchnb.server.service import Service
from searchnb.server.workbench import calls, page


def routes(service: Service) -> list[BaseRoute]:
    return [*page.routes(), *calls.routes(service)]
