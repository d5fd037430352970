"""Everything that differs between operating systems."""

import asyncio
import contextlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

if sys.platform == "win32":
    import ctypes
    import msvcrt
    from concurrent.futures import ThreadPoolExecutor

    SYSTEM_VARIABLES = frozenset(
        {"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "PROCESSOR_ARCHITECTURE"}
        | {"USERPROFILE", "USERNAME", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA"}
        | {"PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)"}
    )
    """What programs need here to run at all, and to find their user's folders."""

    _SUSPENDED = 0x4
    _EXTENDED_LIMITS = 9
    _KILL_ON_CLOSE = 0x2000
    _ADOPT_AND_RESUME = 0x0901

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = ctypes.c_void_p

    class _Limits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

        _fields_ = (
            ("times", ctypes.c_int64 * 2),
            ("flags", ctypes.c_uint32),
            ("working_set", ctypes.c_size_t * 2),
            ("processes", ctypes.c_uint32),
            ("affinity", ctypes.c_size_t),
            ("priorities", ctypes.c_uint32 * 2),
            ("counters", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    def _checked(result: int | None) -> int:
        if not result:
            raise ctypes.WinError(ctypes.get_last_error())
        return result

    LEADER: dict[str, Any] = {"creationflags": _SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP}
    """The `Popen` options of a process that is to lead a `Group`."""

    class Group:
        """A process and its descendants, as a job object."""

        def __init__(self, leader: int) -> None:
            self._leader = leader
            self._job: ctypes.c_void_p | None = None

        def tie(self) -> None:
            """Make the group end with this process, and only then let its leader run."""
            leader = ctypes.c_void_p(
                _checked(_kernel.OpenProcess(_ADOPT_AND_RESUME, False, self._leader))
            )
            try:
                job = self._job = ctypes.c_void_p(_checked(_kernel.CreateJobObjectW(None, None)))
                limits = _Limits(flags=_KILL_ON_CLOSE)
                given = (ctypes.byref(limits), ctypes.sizeof(limits))
                _checked(_kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, *given))
                _checked(_kernel.AssignProcessToJobObject(job, leader))
                ctypes.WinDLL("ntdll").NtResumeProcess(leader)
            except OSError:
                _kernel.TerminateProcess(leader, 1)
                raise
            finally:
                _kernel.CloseHandle(leader)

        def terminate(self) -> None:
            """There is no gentler way than `kill`."""
            self.kill()

        def is_alive(self) -> bool:
            return self._job is not None

        def kill(self) -> None:
            if self._job:
                _kernel.CloseHandle(self._job)
                self._job = None

    def new_event_loop() -> asyncio.AbstractEventLoop:
        """One that can run subprocesses, whatever policy the host has set."""
        # Made on the main thread, it would take over the host's wake-up on Ctrl-C.
        with ThreadPoolExecutor(1) as elsewhere:
            return elsewhere.submit(asyncio.ProactorEventLoop).result()

    def after_fork(reset: Callable[[], None]) -> None:
        """Nothing forks here."""

    def descriptor_limit() -> int:
        """How many files and sockets this process may have open."""
        return 16384

    def lock(file: int) -> None:
        """Hold an open file until it is closed. Raises `OSError` if another holds it."""
        msvcrt.locking(file, msvcrt.LK_NBLCK, 1)

    def variable_name(name: str) -> str:
        """The name as `os.environ` lists it."""
        return name.upper()

    def find_program(command: str, cwd: Path, env: Mapping[str, str]) -> str | None:
        """What to run for `command`: `npx` is `npx.cmd`, and Windows would not look in `cwd`."""
        endings = env.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
        names = [command] if Path(command).suffix.lower() in filter(None, endings) else []
        names += [command + ending for ending in endings if ending]
        folders = [""] if os.path.dirname(command) else filter(None, os.get_exec_path(env))
        paths = (Path(cwd, folder, name) for folder in folders for name in names)
        return next((str(path) for path in paths if path.is_file()), None)

    def check_arguments(program: str, arguments: Sequence[str]) -> None:
        """Raise `ValueError` for what would not reach the program as it is."""
        batch = program.lower().rstrip(". ").endswith((".bat", ".cmd"))
        if batch and re.search(r'["%&<>^|!\r\n]', "".join(arguments)):
            raise ValueError("it is a batch file, and cmd.exe would interpret its arguments")

    def interpreter_of(shebang: str) -> list[str]:
        """The command that a `#!` line stands for. Its Unix paths mean nothing here."""
        first, *rest = shebang.split() or [""]
        name = first.rpartition("/")[2]
        return [word for word in rest if word != "-S"] if name == "env" else [name, *rest]

else:
    import fcntl
    import resource
    import signal
    import weakref

    SYSTEM_VARIABLES: frozenset[str] = frozenset()
    LEADER: dict[str, Any] = {"start_new_session": True}

    # Its input ends when this process does, however that happens. It then stops the group.
    _WATCH = 'read line; sleep 2; kill -s TERM -- "-$1" && sleep 2 && kill -s KILL -- "-$1"'

    _watchers: weakref.WeakSet[subprocess.Popen[bytes]] = weakref.WeakSet()

    def _release_watchers() -> None:
        """The child of a fork must not keep its parent's servers alive."""
        for watcher in _watchers:
            assert watcher.stdin
            watcher.stdin.close()

    os.register_at_fork(after_in_child=_release_watchers)

    class Group:
        """A process and its descendants, as a process group."""

        def __init__(self, leader: int) -> None:
            self._leader = leader
            self._watcher: subprocess.Popen[bytes] | None = None

        def tie(self) -> None:
            """Make the group end with this process, where there is a shell to watch it. Blocks."""
            with contextlib.suppress(FileNotFoundError):
                self._watcher = subprocess.Popen(
                    ["/bin/sh", "-c", _WATCH, "agentbake-watcher", str(self._leader)],
                    cwd="/",
                    env={"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    **LEADER,
                )
                _watchers.add(self._watcher)

        def terminate(self) -> None:
            self._signal(signal.SIGTERM)

        def is_alive(self) -> bool:
            return self._signal(0)

        def kill(self) -> None:
            self._signal(signal.SIGKILL)
            if self._watcher:
                with self._watcher:
                    self._watcher.kill()

        def _signal(self, number: int) -> bool:
            try:
                os.killpg(self._leader, number)
            except OSError:
                return False
            return True

    def new_event_loop() -> asyncio.AbstractEventLoop:
        return asyncio.SelectorEventLoop()

    def after_fork(reset: Callable[[], None]) -> None:
        os.register_at_fork(after_in_child=reset)

    def descriptor_limit() -> int:
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        return sys.maxsize if limit == resource.RLIM_INFINITY else limit

    def lock(file: int) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def variable_name(name: str) -> str:
        return name

    def find_program(command: str, cwd: Path, env: Mapping[str, str]) -> str | None:
        found = shutil.which(cwd / command if "/" in command else command, path=env.get("PATH"))
        return command if found else None

    def check_arguments(program: str, arguments: Sequence[str]) -> None:
        """Every argument reaches a program as it is."""

    def interpreter_of(shebang: str) -> list[str]:
        return shebang.split(maxsplit=1)


def inherited(names: Iterable[str]) -> dict[str, str]:
    """The variables of this process that a child gets: these, and the system's own."""
    wanted = SYSTEM_VARIABLES.union(map(variable_name, names))
    return {name: value for name, value in os.environ.items() if name in wanted}
