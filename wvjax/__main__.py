"""The `wvjax` process: `python -m wvjax`, and the installed command.

Whatever concerns the whole process is set here, before anything slow is imported.
"""

import _thread
import gc
import os
import signal
import sys
import threading
from typing import Any, NoReturn

INTERRUPTED = 130
# How long a command may take to wind up after Ctrl-C, before it is interrupted again.
_GRACE_SECONDS = 5.0


class _Interrupts:
    """Sees that Ctrl-C ends the command, even if the code that it lands in swallows it.

    Python drops an exception that is raised in a garbage collector's callback, and JAX has one.
    Extension modules turn an interrupt during their import into an error of their own.
    """

    def __init__(self) -> None:
        self.seen = False
        signal.signal(signal.SIGINT, self._raise)
        sys.unraisablehook = self._dropped

    def _raise(self, *_: Any) -> NoReturn:
        self.seen = True
        # An extension module may print the interrupt itself, through this hook.
        sys.excepthook = lambda *_: None
        self._repeat_after(_GRACE_SECONDS)
        raise KeyboardInterrupt

    def _dropped(self, dropped: Any) -> None:
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            self._repeat_after(0.01)
        elif not self.seen:
            sys.__unraisablehook__(dropped)

    def _repeat_after(self, seconds: float) -> None:
        timer = threading.Timer(seconds, _thread.interrupt_main)
        timer.daemon = True
        timer.start()


def _end_interrupted(*_: Any) -> NoReturn:
    """Leave at once: a half-finished import or compilation may not survive a normal shutdown."""
    try:
        sys.stdout.flush()
        os.write(sys.stderr.fileno(), b"wvjax: interrupted\n")
    finally:
        os._exit(INTERRUPTED)


def run() -> NoReturn:
    interrupts = _Interrupts()
    try:
        # Importing and tracing make millions of small objects, and few that need collecting.
        gc.set_threshold(200_000, 20, 100)
        # Python's stack in each line of a compiled program serves debuggers, and slows lowering.
        os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")
        from wvjax.cli import run_command

        status = run_command(sys.argv[1:])
    except BaseException:
        signal.signal(signal.SIGINT, _end_interrupted)
        if interrupts.seen:
            _end_interrupted()
        raise
    signal.signal(signal.SIGINT, _end_interrupted)
    if interrupts.seen:
        _end_interrupted()
    gc.freeze()  # Python would otherwise walk all of JAX once more on its way out.
    sys.exit(status)


if __name__ == "__main__":
    run()
