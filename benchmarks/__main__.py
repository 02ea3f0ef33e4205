"""Run every benchmark, or the named ones: ``python -m benchmarks [NAME…]``.

A benchmark is a module here with a `main` that returns its `Target`s. Each gets a fresh process,
so that compile times and peak memory are its own.
"""

import pkgutil
import subprocess
import sys
from pathlib import Path

folder = Path(__file__).parent
available = [
    module.name
    for module in pkgutil.iter_modules([str(folder)])
    if "\ndef main(" in (folder / f"{module.name}.py").read_text()
]
names = sys.argv[1:] or available
if unknown := sorted(set(names) - set(available)):
    sys.exit(f"no benchmark named {', '.join(unknown)}; there are {', '.join(available)}")

program = "from benchmarks import harness, {0}; harness.report('{0}', {0}.main())"
statuses = [subprocess.call([sys.executable, "-c", program.format(name)]) for name in names]
sys.exit(any(statuses))
