"""Connects a command to the gateway that it administers."""

import functools
import inspect
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wideep.cli.options import BrokerOption, ConfigOption, SiteOption, declare
from wideep.edge.admin.messages import Answer, Asked, Operation

if TYPE_CHECKING:
    from wideep.edge.admin.client import Client

_OPTIONS = [
    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
    for name, option in {"config": ConfigOption, "broker": BrokerOption, "site": SiteOption}.items()
]


class Remote(ExitStack):
    """Runs operations. It connects when it first has to, so that bad input is refused without a gateway."""

    def __init__(self, config: Path | None, broker: str | None, site: str | None) -> None:
        super().__init__()
        self._config, self._broker, self._site = config, broker, site
        self._client: Client | None = None

    def __call__(self, operation: Operation[Asked, Answer], request: Asked, /) -> Answer:
        return self.connect()(operation, request)

    def connect(self) -> "Client":
        from wideep.edge.admin.client import Client
        from wideep.edge.config import load_config

        if self._client is None:
            settings = load_config(self._config, broker=self._broker, site=self._site)
            self._client = self.enter_context(Client(settings))
        return self._client

    def hang_up(self) -> None:
        """For work that could outlast the connection. The next operation makes another."""
        self._client = None
        self.close()


def administers(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options that find a gateway, and that gateway as its first argument."""

    @functools.wraps(command)
    def run(*, config: Path | None, broker: str | None, site: str | None, **given: Any) -> None:
        with Remote(config, broker, site) as call:
            command(call, **given)

    _, *own = inspect.signature(command).parameters.values()
    declare(run, [*own, *_OPTIONS])
    return run
