"""Ridge regressions that meet with a fault on the way. Each leaves its marks in a folder."""

import ctypes
import os
import signal
import time
from pathlib import Path

import psutil
from sklearn.linear_model import Ridge


class Faulty(Ridge):
    """Each fit meets the next of `faults`, and once they are used up, none.

    Each trial loses machines of its own, so that no single fit seems to bring them down.
    """

    def __init__(self, folder="", faults=(), alpha=1.0):
        super().__init__(alpha=alpha)
        self.folder, self.faults = folder, faults

    def fit(self, X, y):
        for number, fault in enumerate(self.faults):
            whose = hash(tuple(y)) if fault == "lose_machine" else "any"
            try:
                Path(self.folder, f"{whose}.{number}").touch(exist_ok=False)
            except FileExistsError:
                continue
            getattr(self, fault)()
            break
        return super().fit(X, y)

    def lose_machine(self):
        for process in self._processes():
            process.kill()

    def freeze_machine(self):
        for process in self._processes():
            process.suspend()

    def freeze(self):
        os.kill(os.getpid(), signal.SIGSTOP)

    def hold_the_lock(self):
        ctypes.PyDLL(None).sleep(9)

    def hang(self):
        Path(self.folder, "pid").write_text(str(os.getpid()))
        time.sleep(200)

    def pause(self):
        time.sleep(1)

    def _processes(self):
        """The worker, its spare process, and this one."""
        here = psutil.Process()
        return [here.parent().parent(), here.parent(), here]
