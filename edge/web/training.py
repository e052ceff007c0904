"""The Train button: `wideep retrain`'s steps, with `wideep train` in a process of its own."""

import asyncio
import os
import re
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wideep.core.errors import WideepError
from wideep.edge.admin.messages import Call
from wideep.edge.admin.retraining import retrain

PROGRESS = re.compile(r"(.+): (\d+)%")
KEPT_LINES = 40


class TrainingState(Struct, frozen=True):
    # "unavailable": the `train` extra is not installed. "kept": the live model is the better one.
    phase: Literal["unavailable", "idle", "running", "pushed", "kept", "failed"]
    message: str = ""  # the step that is running, or how it ended
    stage: str = ""
    share: float = 0  # of the stage
    summary: str = ""  # what `wideep train` printed
    has_report: bool = False


class Training:
    """Runs one training at a time. The gateway's own process never imports TensorFlow."""

    def __init__(self, call: Call) -> None:
        self.state = TrainingState("idle" if find_spec("tensorflow") else "unavailable")
        self.report = b""
        self._call = call
        self._thread: threading.Thread | None = None
        self._child: subprocess.Popen[str] | None = None
        self._closed = False

    def start(self, force: bool) -> None:
        if self.state.phase == "unavailable":
            raise WideepError("this gateway cannot train; run `wideep retrain` on the workstation")
        if self.state.phase == "running":
            raise WideepError("a training is already running")
        self.state = TrainingState("running", "Reading the survey")
        self._thread = threading.Thread(target=self._retrain, args=[force], name="wideep-training")
        self._thread.start()

    async def close(self) -> None:
        self._closed = True
        while self._thread and self._thread.is_alive():
            if self._child:
                self._child.kill()
            await asyncio.sleep(0.05)

    def _retrain(self, force: bool) -> None:
        ending: dict[str, str] = {"phase": "failed", "message": "the gateway's log has the reason"}
        try:
            outcome = retrain(self._call, self._train, lambda step: self._tell(message=step), force=force)
            ending = {"phase": "pushed" if outcome.pushed else "kept", "message": outcome.reason}
        except (WideepError, OSError) as error:
            ending["message"] = str(error)
        finally:
            self._tell(**ending, stage="")

    def _train(self, survey: Path, model: Path) -> None:
        if self._closed:
            raise WideepError("the gateway is stopping")
        self._tell(stage="Starting", share=0, summary="", has_report=False)
        report, lines = model.with_name("report.html"), deque[str](maxlen=KEPT_LINES)
        with subprocess.Popen(
            [sys.executable, "-m", "wideep", "train", survey.name, "-o", model.name, "--report", report.name],
            cwd=model.parent,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as child:
            self._child = child
            if sys.platform != "win32":
                with suppress(OSError):  # positions come first
                    os.setpriority(os.PRIO_PROCESS, child.pid, 10)
            for line in map(str.rstrip, child.stdout or ()):
                if progress := PROGRESS.fullmatch(line):
                    self._tell(stage=progress[1], share=int(progress[2]) / 100)
                else:
                    lines.append(line)
        if child.returncode < 0:
            raise WideepError("the training was killed: is the gateway short of memory?")
        if child.returncode:
            raise WideepError(lines[-1].removeprefix("wideep: ") if lines else "`wideep train` failed")
        self.report = report.read_bytes()
        self._tell(summary="\n".join(lines).strip(), has_report=True)

    def _tell(self, **changes: object) -> None:
        self.state = replace(self.state, **changes)
