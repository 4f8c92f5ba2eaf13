"""A process and all that it starts: killed together, by us or by the system when we die."""

import contextlib
import ctypes
import functools
import os
import shutil
import signal
import struct
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

if sys.platform == "win32":
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _EXTENDED_LIMITS, _KILL_ON_CLOSE = 9, struct.pack("16xI124x", 0x2000)
    _SUSPENDED, _ALL_ACCESS = 0x4, 0x1FFFFF

    def _checked(result: int) -> int:
        if not result:
            raise ctypes.WinError(ctypes.get_last_error())
        return result

    class Group:
        """A job object, whose processes are killed when our handle to it closes."""

        def __init__(self) -> None:
            self._job = _checked(_kernel.CreateJobObjectW(None, None))
            limits = _EXTENDED_LIMITS, _KILL_ON_CLOSE, len(_KILL_ON_CLOSE)
            _checked(_kernel.SetInformationJobObject(self._job, *limits))

        def start(self, command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
            # Windows itself would miss npx.cmd, and find the base Python before a venv's.
            command = [shutil.which(command[0]) or command[0], *command[1:]]
            # Deaf to our Ctrl-C, and suspended so that it starts nothing before it has joined.
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | _SUSPENDED
            child = subprocess.Popen(command, creationflags=flags, **options)
            handle = _kernel.OpenProcess(_ALL_ACCESS, False, child.pid)
            try:
                _checked(_kernel.AssignProcessToJobObject(self._job, handle))
                ctypes.windll.ntdll.NtResumeProcess(handle)
            except OSError:
                child.kill()
                raise
            finally:
                _kernel.CloseHandle(handle)
            return child

        def kill(self) -> None:
            if self._job:
                _kernel.CloseHandle(self._job)
                self._job = 0

else:
    _WARDEN = ("/bin/sh", "-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0")

    class Group:
        """The process group of a shell, which kills it when our end of the lifeline closes."""

        def __init__(self) -> None:
            lifeline, nowhere = _lifeline(os.getpid()), subprocess.DEVNULL
            self._warden = subprocess.Popen(
                _WARDEN, stdin=lifeline, stdout=nowhere, stderr=nowhere, process_group=0
            )
            self.id = self._warden.pid

        def start(self, command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
            return subprocess.Popen(command, process_group=self.id, **options)

        def kill(self) -> None:
            if self._warden.returncode is None:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.id, signal.SIGKILL)
                self._warden.wait()

    @functools.cache
    def _lifeline(process: int) -> int:
        """A pipe that ends when this `process` does. Its wardens share it, to spare descriptors."""
        return os.pipe()[0]
