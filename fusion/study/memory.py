"""The limits on this process's memory. It loads no numerical library, since those crash under a limit too low."""

from pathlib import Path
from typing import NamedTuple

import psutil

from fusion.errors import FusionError

LEAST_BYTES = 500e6
# Libraries and threads take this much address space without filling it.
UNFILLED_BYTES = 500e6
_OWN_GROUPS = Path("/proc/self/cgroup")
_ALL_GROUPS = Path("/sys/fs/cgroup")


class Cap(NamedTuple):
    name: str
    bytes: float
    # A limit on address space also counts the files that are mapped.
    counts_maps: bool = False

    def counted(self, memory_bytes: float, mapped_bytes: float = 0) -> float:
        return memory_bytes + (UNFILLED_BYTES + mapped_bytes) * self.counts_maps


def amount(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e8 else f"{size / 1e6:.1f} MB"


def caps() -> list[Cap]:
    """Those of ``ulimit``, and of the container or the scheduler's job."""
    if not psutil.LINUX:
        return []
    process = psutil.Process()
    own = [
        Cap("`ulimit -v`", process.rlimit(psutil.RLIMIT_AS)[0], counts_maps=True),
        Cap("`ulimit -d`", process.rlimit(psutil.RLIMIT_DATA)[0]),
    ]
    limits = [path.read_text().strip() for path in _group_limits() if path.is_file()]
    groups = [Cap("the control group's limit", int(limit)) for limit in limits if limit.isdigit()]
    return [cap for cap in own if cap.bytes != psutil.RLIM_INFINITY] + groups


def _group_limits() -> list[Path]:
    """A control group is also bound by those above it. Version 2 names no controller."""
    files = {"": "memory.max", "memory": "memory.limit_in_bytes"}
    lines = _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.is_file() else []
    groups = {controller: Path(group.lstrip("/")) for _, controller, group in (line.split(":", 2) for line in lines)}
    return [
        _ALL_GROUPS / controller / group / files[controller]
        for controller in files.keys() & groups.keys()
        for group in (groups[controller], *groups[controller].parents)
    ]


def memory_at_hand(memory_gb: float | None, on_cluster: bool = False) -> float:
    """The study's ``memory_gb``, or else what the machine and its caps allow, in bytes. A cluster has no limit."""
    if memory_gb or on_cluster:
        return (memory_gb or float("inf")) * 1e9
    return min([psutil.virtual_memory().total, *(cap.bytes - cap.counted(0) for cap in caps())])


def refuse_past_caps(what: str, memory_bytes: float, mapped_bytes: float = 0, remedy: str = "Raise it") -> None:
    for cap in caps():
        if (needed := cap.counted(memory_bytes, mapped_bytes)) > cap.bytes:
            kind = "address space" if cap.counts_maps else "memory"
            raise FusionError(
                f"{what} need about {amount(needed)} of {kind}, and {cap.name} allows {amount(cap.bytes)}. {remedy}."
            )
