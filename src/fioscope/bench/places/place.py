"""A place is where fio runs and facts are gathered. tests/bench/places/test_contract.py holds what each must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from fioscope.bench.job.erase import Erase
from fioscope.bench.places.client.server import FioServer
from fioscope.bench.places.files import Hold
from fioscope.bench.plan.plan import TargetSpec
from fioscope.bench.system.differences import Dialect
from fioscope.bench.system.in_use import OtherUsers
from fioscope.bench.targets.kinds.directory import Directory
from fioscope.bench.targets.target import Target
from fioscope.model.errors import UnsafeError
from fioscope.model.point import Value
from fioscope.model.storage.drive import Drive, Link
from fioscope.model.storage.stack import Layer, Throttle

Note = Callable[[str], None]


class Room(NamedTuple):
    """In a directory's file system, in bytes."""

    free: int
    capacity: int
    leftovers: int
    """Held by scratch files that a killed run has left there, and that the next claim removes."""


class Description(NamedTuple):
    """What results record of a target."""

    facts: dict[str, Value]
    drive: Drive
    drives: tuple[Drive, ...] = ()
    layers: tuple[Layer, ...] = ()
    network: Link | None = None
    throttle: Throttle = Throttle()


class Place(ABC):
    """Its errors may speak of "it"; `Places` adds which host is meant."""

    dialect = Dialect()
    boot: str | None = None
    """Names its running kernel, if that is known."""
    server: FioServer | None = None
    """If fio's client drives it."""

    def __init__(self, name: str) -> None:
        self.name = name
        """What results call it; empty for this machine."""

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    def hang_up(self) -> None:
        """Begin to close, without waiting."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def machine_facts(self) -> dict[str, Value]: ...

    @abstractmethod
    def memory_bytes(self) -> int | None: ...

    @abstractmethod
    def has_engine(self, name: str) -> bool: ...

    def can_fix_buffers(self) -> bool:
        """For io_uring."""
        return False

    @abstractmethod
    def check_engine(self, name: str) -> None:
        """Raises UsageError if it can be told that its fio lacks the engine."""

    @abstractmethod
    def inspect(self, spec: TargetSpec) -> Target:
        """With everything that a job needs to name it. Nothing is changed."""

    @abstractmethod
    def users(self, target: Target) -> OtherUsers: ...

    @abstractmethod
    def identification(self, target: Target) -> list[tuple[str, str]]: ...

    @abstractmethod
    def check_access(self, target: Target, is_written: bool) -> None: ...

    @abstractmethod
    def room(self, target: Directory) -> Room | None: ...

    @abstractmethod
    def claim(self, target: Target, hold: Hold | None, stack: ExitStack, note: Note) -> Target:
        """Keeps other runs off it until the stack closes. A directory gets its scratch file for that long.

        `hold` is None where another host holds it for all.
        """

    @abstractmethod
    def empty_scratch(self, target: Directory) -> None:
        """Make the scratch file like one that fio has just created: at its length, and never written."""

    @abstractmethod
    def check_unchanged(self, target: Target) -> None:
        """Raises RunError if the place or its target has gone, and UnsafeError if that is another one now."""

    @abstractmethod
    def describe(self, target: Target) -> Description: ...

    def erase_for(self, target: Target) -> Erase | str:
        """The action that would erase it, or why there is none. Nothing is changed."""
        return "a fio server runs no other program"

    def erase(self, target: Target, action: Erase) -> str | None:
        """Why it is not erased afterwards, if it is not."""
        raise UnsafeError(f"{target.spec.path} cannot be erased there.")


def held_by_another(target: Target) -> UnsafeError:
    return UnsafeError(
        f"{target.spec.path} is held by another run of fioscope, or by another program; wait for it to end."
    )
