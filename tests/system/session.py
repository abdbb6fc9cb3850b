"""A Python process that stays, as a notebook's does, and runs whatever a test sends it."""

import ast
import shutil
import textwrap
import uuid
from pathlib import Path

import psutil

from tests.system.shell import Shell, finished, until

#: Runs each file that appears, and writes down what it left in `answer`, or raised.
_LOOP = """
import itertools, os, pathlib, sys, time, warnings
import racecourse

warnings.simplefilter("error")
warnings.simplefilter("ignore", ResourceWarning)
warnings.filterwarnings("ignore", ".*fork.*", DeprecationWarning)
cells, seeds = pathlib.Path(sys.argv[1]), itertools.count()
TABLE = os.path.abspath("houses.csv")

def race(*strategies, **options):
    options = {"trials": 2, "bound": False, "progress": False, "seed": next(seeds)} | options
    return racecourse.run(TABLE, target="price", strategies=list(strategies), **options)

for number in itertools.count():
    while not (cell := cells / f"{number}.py").exists():
        time.sleep(0.02)
    answer = None
    try:
        exec(cell.read_text())
    except (Exception, KeyboardInterrupt) as error:
        answer = f"{type(error).__name__}: {error}"
    (cells / "part").write_text(repr(answer))
    (cells / "part").rename(cells / f"{number}.out")
"""


class Session:
    def __init__(self, shell):
        self.shell, self.cells, self.sent = shell, shell.folder / "cells", 0
        self.cells.mkdir()
        self.process = shell.start("-c", _LOOP, self.cells, program="python")

    def send(self, code):
        (self.cells / "next").write_text(textwrap.dedent(code))
        (self.cells / "next").rename(self.cells / f"{self.sent}.py")
        self.sent += 1

    def answer(self):
        out = self.cells / f"{self.sent - 1}.out"
        until(lambda: out.exists() or self.process.poll() is not None, 240)
        assert out.exists(), self.process.err()
        return ast.literal_eval(out.read_text())

    def run(self, code):
        self.send(code)
        return self.answer()

    def race(self, arguments="'mean'"):
        """The number of fits that a race computed well, or else what it raised."""
        return self.run(f"m = race({arguments}).manifest; answer = m.fits_computed - m.fits_failed")

    def services(self):
        """The session's children, by the name of their module."""
        children = psutil.Process(self.process.pid).children()
        commands = {child: child.as_dict(["cmdline"])["cmdline"] for child in children}
        return {words[3].rpartition(".")[2]: child for child, words in commands.items() if words}


class Resident(Shell):
    """A shell whose commands all run in one process, and so share its imports and fork server.

    A race then takes a second or two, and not ten. Fits of `Slow` wait only for the file `gate`.
    """

    def __init__(self, folder, **env):
        super().__init__(folder, GATE=f"{folder}/gate", PAUSE="0", **env)
        self.session = Session(self)
        fault = self.session.run(f"""
            sys.path.insert(0, {str(Path(__file__).parents[2])!r})
            from tests.system.shell import command_here
            del sys.path[0]
        """)
        assert fault is None, fault
        self.own_files = set(self.folder.iterdir())

    def run(self, *arguments, code=0):
        output = str(self.folder / uuid.uuid4().hex)
        actual = self.session.run(f"answer = command_here({list(map(str, arguments))}, {output!r})")
        return finished(output, actual, code)

    def strays(self):
        """The processes that the runs have left, beside the servers that are kept for the next."""
        kept = {psutil.Process(self.session.process.pid), *self.session.services().values()}
        return [process for process in self.processes() if process not in kept]

    def clear(self):
        """Empty the folder. Another folder would cost another fork server."""
        for path in set(self.folder.iterdir()) - self.own_files:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
