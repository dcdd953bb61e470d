"""One run of fio on a lone host, in a session of its own. Its output is read as that of a local one."""

import os
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from fioscope.bench.fio.outcome import JobOutcome, judge, read_points
from fioscope.bench.fio.process import JOB_NAME, FioProcess, fio_arguments
from fioscope.bench.fio.status import Totals
from fioscope.bench.job.job import Job
from fioscope.bench.places.shell.access import ShellAccess
from fioscope.bench.places.shell.shell import HostLostError
from fioscope.bench.targets.target import Target
from fioscope.model.doubts import Doubt
from fioscope.model.errors import RunError
from fioscope.readers.results.manifest import PROGRESS_NAME, REPORT_NAME
from fioscope.readers.results.monitor_file import MONITOR_NAME

_LOST = 255
"""ssh's own exit status."""
_BY_SIGNAL = 128
"""A shell adds this to the number of the signal that has ended a program."""
_KUBECTL_ENDING = re.compile(rb"command terminated with exit code \d+\n")
_LOG_NAME = re.compile(r"(?:\./)?(\w[\w.+:-]{0,200})", re.ASCII)
_OWN_NAMES = (JOB_NAME, REPORT_NAME, PROGRESS_NAME, MONITOR_NAME)
_NO_LOGS = Doubt("missing-logs", "The logs could not be fetched from the host.", "It needs `tar` for that.")
# Each line of the input is a signal for fio. At the end of the input, as when we die, the whole session is killed.
_SCRIPT = """
cd {folder} || exit 1
{exports}
exec 5<&0
LC_ALL=C PATH={path} sh -c 'printf "\\n%s %s\\n" "$0" $$; printf "\\n%s %s\\n" "$0" $$ >&2; exec "$@"' {command} 5<&- &
fio=$!
(while read -r signal; do kill -s "$signal" $fio; done; kill -s KILL 0) <&5 >/dev/null 2>&1 &
listener=$!
wait $fio 2>/dev/null
status=$?
kill $listener
exit $status
"""


class _AfterLogin:
    """Drops whatever a login prints, up to the line that the script prints as it starts fio."""

    def __init__(self, mark: str) -> None:
        self._line = re.compile(rf"\n{mark} (\d+)\n".encode())
        self.dropped = b""
        self.pid: int | None = None

    def take(self, data: bytes) -> bytes:
        if self.pid is not None:
            return data
        self.dropped = self.dropped[-1000:] + data
        if not (match := self._line.search(self.dropped)):
            return b""
        self.pid, rest, self.dropped = int(match[1]), self.dropped[match.end() :], b""
        return rest


class ShellProcess(FioProcess):
    standard_input = subprocess.PIPE

    def __init__(
        self,
        system: ShellAccess,
        running: Callable[[str], Sequence[str]],
        far_folder: str,
        job: Job,
        target: Target,
        folder: Path,
        record: Callable[[Totals], None],
    ) -> None:
        """`running` gives the command that runs a script there, and `far_folder` is made there for this job."""
        self._system, self._far, self._folder = system, far_folder, folder
        mark = secrets.token_hex(16)
        self._output, self._errors = _AfterLogin(mark), _AfterLogin(mark)
        script = _SCRIPT.format(
            folder=far_folder,
            exports="\n".join(
                f'export {name}="${{{name}:+${name}:}}"{shlex.quote(entry)}' for name, entry in job.environment
            ),
            path=shlex.quote(system.text('printf %s "$PATH"') or os.defpath),
            command=shlex.join([mark, "fio", *fio_arguments(job)]),
        )
        files = {f"{far_folder}/{JOB_NAME}": job.text(), f"{far_folder}.sh": script}
        writing = (f"printf %s {shlex.quote(text)} >{path}" for path, text in files.items())
        if not system.does(" && ".join([f"mkdir {far_folder}", *writing])):
            raise RunError(f"the job cannot be saved in {far_folder}; is that disk full?")
        super().__init__(running(f"{far_folder}.sh"), job, target, folder, record)

    @property
    def pid(self) -> int:
        return self._output.pid or super().pid

    @property
    def exit_status(self) -> int | None:
        status = super().exit_status
        if status is not None and status - _BY_SIGNAL in signal.valid_signals():
            return _BY_SIGNAL - status
        return status

    def _take_output(self, data: bytes) -> None:
        has_started = self._output.pid is not None
        data = self._output.take(data)
        if not has_started:  # the login is no part of the job's time
            self._started = self._last_io = time.monotonic()
        super()._take_output(data)

    def _take_errors(self, data: bytes) -> None:
        super()._take_errors(_KUBECTL_ENDING.sub(b"", self._errors.take(data)))

    def _terminate(self) -> None:
        self._signal("TERM")

    def kill(self) -> None:
        self._signal("KILL")

    def _signal(self, name: str) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):
            os.write(self._process.stdin.fileno(), f"{name}\n".encode())

    def close(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        super().kill()
        super().close()

    def outcome(self, host: str) -> JobOutcome:
        status = self._process.returncode
        is_cut_off = not self.is_hung and (status == _LOST or (status is not None and status < 0))
        try:
            has_logs = self._fetch_logs()
        except HostLostError:
            is_cut_off = True
        if is_cut_off:
            message = f"{host} was lost during this point; `fioscope resume` measures it again."
            points = read_points(self.stream.output)[0]
            return JobOutcome("incomplete", points, message, spoils_target=True, has_lost_host=True)
        if self._output.pid is None and not self.was_stopped:
            said = self._errors.dropped.decode(errors="replace").strip().rpartition("\n")[2]
            return JobOutcome("failed", message=f"fio did not start on {host}: {said}", spoils_target=True)
        outcome = judge(self)
        return outcome if has_logs else outcome._replace(caveats=(*outcome.caveats, _NO_LOGS))

    def _fetch_logs(self) -> bool:
        """The host names the files, so only plain names are taken, and none replaces a file of ours."""
        with tempfile.TemporaryFile(dir=self._folder) as packed:
            status = self._system.shell.ask_into(f"(cd {self._far} && exec tar cf - .)", packed)
            self._system.does(f"rm -rf {self._far} {self._far}.sh")
            packed.seek(0)
            with suppress(tarfile.TarError), tarfile.open(fileobj=packed, mode="r:") as archive:
                for member in filter(tarfile.TarInfo.isreg, archive):
                    name, source = _LOG_NAME.fullmatch(member.name), archive.extractfile(member)
                    if name and source and name[1] not in _OWN_NAMES:
                        with (self._folder / name[1]).open("wb") as log:
                            shutil.copyfileobj(source, log)
                return not status
        return False
