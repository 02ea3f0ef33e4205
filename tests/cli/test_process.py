"""What only a fresh process shows: lazy imports, 64-bit mode, code pages and Ctrl-C."""

import os
import subprocess
import sys

import pytest

from wvjax.cli import app, main

# Each runs in place of a command, and sends itself Ctrl-C in a place that would lose it.
INTERRUPTS = {
    "plain": "signal.raise_signal(signal.SIGINT)",
    "in a collector's callback": (
        "gc.callbacks.append(lambda *_: gc.callbacks.clear() or signal.raise_signal(2))\n"
        "gc.collect()\n"
        "for _ in range(6000): time.sleep(0.01)\n"
        "print('not stopped')"
    ),
    "swallowed": "try: signal.raise_signal(2)\nexcept BaseException: pass",
    "turned into another error": (
        "try: signal.raise_signal(2)\nexcept BaseException: raise ImportError from None"
    ),
    "printed by an extension": (
        "import sys\ntry: signal.raise_signal(2)\n"
        "except BaseException: sys.excepthook(*sys.exc_info())"
    ),
    "at exit": "atexit.register(signal.raise_signal, 2)",
}


def python(*arguments, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "JAX_ENABLE_X64"} | variables
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, encoding="latin-1")


@pytest.mark.parametrize("place", INTERRUPTS)
def test_ctrl_c_gives_status_130_and_no_traceback(place):
    program = (
        "import atexit, gc, signal, time, wvjax.cli, wvjax.__main__\n"
        f"wvjax.cli.run_command = lambda arguments: exec({INTERRUPTS[place]!r}, globals())\n"
        "wvjax.__main__.run()"
    )
    ended = python("-c", program)
    assert (ended.returncode, ended.stdout, ended.stderr) == (130, "", "wvjax: interrupted\n")


@pytest.mark.parametrize("command", [[], ["search"]])
def test_help_in_a_legacy_code_page(command):
    ended = python("-m", "wvjax", *command, "--help", PYTHONIOENCODING="cp1252")
    assert (ended.returncode, ended.stderr) == (0, "")
    assert "Usage" in ended.stdout


@pytest.mark.parametrize("command", [name for name in app if name[0] != "-"])
def test_help_explains_every_argument(command, capsys):
    assert main([command, "--help"]) == 0
    printed = capsys.readouterr().out
    for argument in app[command].assemble_argument_collection(parse_docstring=True):
        assert argument.parameter.help.split()[0] in printed


def test_jax_is_imported_late_and_in_64_bits_until_the_user_says_otherwise():
    program = """
import importlib.util, os, sys, wvjax.cli
assert "jax" not in sys.modules and importlib.util.find_spec("jax")
import jax
assert jax.config.jax_enable_x64 and "JAX_ENABLE_X64" not in os.environ
jax.config.update("jax_enable_x64", False)
assert wvjax.error and not jax.config.jax_enable_x64
"""
    assert python("-c", program).stderr == ""
