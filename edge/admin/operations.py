"""Carries out the table of operations, for signed requests and for the web page alike.

They run one at a time on a thread of their own, so that a slow disk or a large model never delays a position.
"""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Any

import msgspec

from wideep.core.errors import WideepError
from wideep.edge.admin import messages
from wideep.edge.admin.boards import Boards
from wideep.edge.admin.devices import Devices
from wideep.edge.admin.feed import Feed
from wideep.edge.admin.historian import Historian
from wideep.edge.admin.messages import OPERATIONS, Answer, Asked, Operation
from wideep.edge.admin.models import ModelShelf
from wideep.edge.admin.nearby import Nearby
from wideep.edge.admin.site_files import SiteFiles
from wideep.edge.admin.survey.recorder import Recorder
from wideep.edge.admin.survey.stored import StoredSurvey
from wideep.edge.gateway import Gateway
from wideep.edge.health.checkup import health
from wideep.edge.state.damage import DiskError, disk_errors
from wideep.edge.state.store import Store

log = logging.getLogger(__name__)


def find_operation(name: str) -> Operation[Any, Any]:
    if name not in OPERATIONS:
        raise WideepError(f"this gateway has no operation {name[:40]!r}; is it an older version?")
    return OPERATIONS[name]


def _decoded(
    operation: Operation[Asked, Any], body: bytes | bytearray, decode: Callable[..., Asked]
) -> Asked:
    if len(body) > operation.max_bytes:
        raise WideepError(
            f"the request is over {operation.max_bytes >> 20} MiB, the limit for {operation.name}"
        )
    try:
        return decode(body, type=operation.request) if body else msgspec.convert({}, operation.request)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise WideepError(f"not a valid request for {operation.name}: {error}") from None


class Operations:
    """Opens the state directory, and gives the gateway what it holds. Any thread may make requests."""

    def __init__(self, gateway: Gateway) -> None:
        self._directory = gateway.config.state
        self._handlers: dict[Operation[Any, Any], Callable[[Any], Any]] = {}
        with ExitStack() as opened, disk_errors(self._directory):
            store = opened.enter_context(closing(Store(self._directory)))
            historian = opened.enter_context(closing(Historian(gateway)))
            nearby, recorder, models = Nearby(gateway), Recorder(gateway, store), ModelShelf(gateway, store)
            devices, boards = Devices(gateway, store, nearby, historian), Boards(gateway, store, models)
            survey = StoredSurvey(gateway, store, models, recorder.progress)
            site_files = SiteFiles(gateway, store, models)
            site_files.resume()
            boards.resume()
            devices.resume()
            models.resume(gateway.config.model)
            self._opened = opened.pop_all()
        self._thread = self._opened.enter_context(ThreadPoolExecutor(1, "wideep-operations"))
        self._chores = recorder.progress, nearby.tick, historian.tick
        self.plan_path = site_files.picture_path

        self._on(messages.DOCTOR, lambda _: gateway.call(health, gateway))
        self._on(messages.WHERE, lambda _: gateway.call(gateway.positions))
        self._on(messages.READINGS_TAKE, Feed(gateway).take)
        self._on(messages.HISTORY, historian.query)
        self._on(messages.DEVICE_ADD, devices.add)
        self._on(messages.DEVICE_LIST, devices.overview)
        self._on(messages.DEVICE_FORGET, devices.forget)
        self._on(messages.DEVICE_NEARBY, nearby.look)
        self._on(messages.DEVICE_SIGNAL, devices.signal)
        self._on(messages.SNIFFER_REPLACE, boards.replace)
        self._on(messages.SNIFFER_MOVED, boards.moved)
        self._on(messages.SNIFFER_ENABLE, boards.enable)
        self._on(messages.SURVEY_START, recorder.start)
        self._on(messages.SURVEY_CORNER, recorder.corner)
        self._on(messages.SURVEY_STOP, recorder.stop)
        self._on(messages.SURVEY_PROGRESS, recorder.progress)
        self._on(messages.SURVEY_LIST, survey.overview)
        self._on(messages.SURVEY_DROP, survey.drop)
        self._on(messages.SURVEY_LABEL, survey.label)
        self._on(messages.SURVEY_PULL, survey.pull)
        self._on(messages.SURVEY_CHECK, survey.check)
        self._on(messages.SITE_GET, site_files.get)
        self._on(messages.SITE_SET, site_files.put)
        self._on(messages.PLAN_PUT, site_files.put_picture)
        self._on(messages.MODEL_LIST, models.overview)
        self._on(messages.MODEL_PUSH, models.push)
        self._on(messages.MODEL_ROLLBACK, models.rollback)

    def submit(
        self, name: str, body: bytes | bytearray, decode: Callable[..., Any] = msgspec.json.decode
    ) -> Future[Any]:
        """Runs an operation on a request that is not yet decoded. A refusal is the future's WideepError."""

        def run() -> Any:
            operation = find_operation(name)
            request = _decoded(operation, body, decode)
            if isinstance(body, bytearray):
                body.clear()  # a large model is not held twice while it is loaded
            return self._run(operation, request)

        return self._thread.submit(run)

    def call(self, operation: Operation[Asked, Answer], request: Asked, /) -> Answer:
        """Blocks, so it must not be called on the gateway's loop."""
        answer: Answer = self._thread.submit(self._run, operation, request).result()
        return answer

    def tick(self) -> Future[None]:
        """Call it a few times a second: a recording ends by itself, and the history is written."""
        return self._thread.submit(self._do_chores)

    def close(self) -> None:
        self._opened.close()

    def _on(self, operation: Operation[Asked, Answer], handler: Callable[[Asked], Answer]) -> None:
        self._handlers[operation] = handler

    def _run(self, operation: Operation[Any, Any], request: object) -> Any:
        try:
            with disk_errors(self._directory):
                return self._handlers[operation](request)
        except DiskError as error:
            log.error("%s failed: %s", operation.name, error)
            raise

    def _do_chores(self) -> None:
        for chore in self._chores:
            chore()
