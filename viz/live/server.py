"""Solara's server, kept to this machine."""

import asyncio
import logging
import warnings
from collections.abc import Callable
from socket import socket
from typing import Any

import solara
import solara.server.app
import solara.server.settings
import solara.server.starlette
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from swaysim.viz.live import page
from swaysim.viz.live.address import OwnPagesOnly

warnings.filterwarnings("ignore", "Cookies with samesite")  # advice on embedding in other sites


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket] | None = None) -> None:
        logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)  # tabs are cut off on purpose
        await super().shutdown(sockets)


def _application() -> Any:
    settings = solara.server.settings
    settings.main.mode, settings.telemetry.mixpanel_enable = "production", False
    settings.theme.title, settings.theme.loader = "swaysim", "plain"
    settings.assets.fontawesome_enabled, solara.settings.assets.proxy = False, True
    # Solara's own route would download whatever is asked for and missing from this folder.
    assets = Mount("/_solara/cdn", StaticFiles(directory=settings.assets.proxy_cache_dir))
    return Starlette(routes=[assets, *solara.server.starlette.routes])


def serve(listener: socket, make_page: Callable[[], solara.Element]) -> None:
    """Serve a page on a bound socket until Ctrl-C. `make_page` is called once for each tab."""
    page.served = make_page
    application = OwnPagesOnly(_application(), listener)
    solara.server.app.apps["__default__"] = solara.server.app.AppScript(page.__name__)
    # Only Solara's start-up is run. Its shutdown never returns if a tab is in the middle of a step.
    solara.server.starlette.on_startup()
    config = uvicorn.Config(
        application,
        lifespan="off",
        log_level="warning",
        ws_per_message_deflate=False,  # compressing a frame takes longer than sending it
        ws_ping_timeout=None,  # a long calibration is no reason to drop the tab
        timeout_graceful_shutdown=1,
    )
    # Not `run`, which would wait for every tab's step to finish.
    asyncio.new_event_loop().run_until_complete(_Server(config).serve([listener]))
