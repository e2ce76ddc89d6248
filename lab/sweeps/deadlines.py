"""How long a worker may go on. It posts that in a file, which its supervisor reads only when kept waiting."""

import math
import os
import struct
import time
from typing import NamedTuple

_NOTICE = struct.Struct("d120p")


class Deadline(NamedTuple):
    seconds: float  # from now
    reason: str


PREPARATION = Deadline(1800, "Ended after half an hour of building the instance, importing or compiling.")
IDLE = Deadline(math.inf, "")


def post(file: int, deadline: Deadline) -> None:
    os.pwrite(file, _NOTICE.pack(time.monotonic() + deadline.seconds, deadline.reason.encode()), 0)


def overdue(file: int) -> str | None:
    """The reason to end the worker, if its time is up."""
    if not (notice := os.pread(file, _NOTICE.size, 0)):
        return None
    end, reason = _NOTICE.unpack(notice)
    return reason.decode() if time.monotonic() > end else None
