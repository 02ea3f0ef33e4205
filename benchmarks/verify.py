"""`wvjax verify` from a cold start: the claims about known competences, and the whole catalogue."""

import importlib
import json
import os
import subprocess
import sys
import time

from benchmarks.harness import Target
from wvjax.catalogue import KNOWN_COMPETENCES
from wvjax.catalogue.registry import all_claims


def cold_run(names):
    environment = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    start = time.perf_counter()
    command = [sys.executable, "-m", "wvjax", "verify", "--json", *names]
    results = json.loads(subprocess.check_output(command, env=environment))
    return results, time.perf_counter() - start


def main():
    modules = [importlib.import_module(f"wvjax.catalogue.{name}") for name in KNOWN_COMPETENCES]
    known = [name for name in all_claims() if any(hasattr(module, name) for module in modules)]
    results, known_seconds = cold_run(known)
    committees = sum(r["points"] for r in results if is_about_committees(all_claims()[r["name"]]))
    results, seconds = cold_run([])
    return [
        Target("known competences", known_seconds, "s", at_most=90, detail=f"{len(known)} claims"),
        Target("committees among their points", committees, "", at_least=1e7),
        Target("whole catalogue", seconds, "s", at_most=180, detail=f"{len(results)} claims"),
    ]


def is_about_committees(claim):
    return hasattr(claim.domains.get("p"), "sizes")
