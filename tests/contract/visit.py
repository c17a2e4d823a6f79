"""Run every member in a process that can write no file, then in a fork of it, then under Ctrl-C."""

import errno
import json
import logging
import multiprocessing
import os
import random
import signal
import sys
import time
import warnings
from importlib import import_module

import joblib
import numpy as np
import sklearn
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_info

from tests.contract.compare import bits
from tests.contract.kinds import MANY_GROUPS

# What these do when imported is not ours to answer for.
DEPENDENCIES = ["numba", "scipy.optimize", "scipy.sparse.csgraph", "sklearn.cluster", "sklearn.mixture"]
PATIENCE = 0.2  # seconds of processor time before Ctrl-C


def refuse_writes(event, arguments):
    opens_to_write = (
        event == "open" and isinstance(arguments[0], str) and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    )
    if opens_to_write or event == "os.mkdir":
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), arguments[0])


def global_settings():
    numba = import_module("numba")
    settings = {
        "environment": joblib.hash(dict(os.environ)),
        "folder": os.getcwd(),  # noqa: PTH109
        "interpreter": (
            sys.getrecursionlimit(),
            sys.getswitchinterval(),
            sys.excepthook,
            sys.stdout,
            sys.stderr,
        ),
        "logging": (logging.root.level, logging.root.handlers),
        "Numba": {name: value for name, value in vars(numba.config).items() if name.isupper()},
        "NumPy": (np.geterr(), np.get_printoptions()),
        "random": joblib.hash((random.getstate(), np.random.get_state())),  # noqa: NPY002
        "scikit-learn": sklearn.get_config(),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "start method": multiprocessing.get_start_method(allow_none=True),
        "thread pools": sorted((pool["filepath"], pool["num_threads"]) for pool in threadpool_info()),
        "warnings": warnings.filters,
    }
    return {name: repr(value) for name, value in settings.items()}


def run_all(members):
    return {str(member): bits(member.heavy()) for member in members}


def in_a_fork(work):
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            signal.alarm(300)  # ends a child that hangs
            with os.fdopen(writer, "w") as pipe:
                json.dump(work(), pipe)
        except BaseException:
            sys.excepthook(*sys.exc_info())
            os._exit(1)
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        answer = pipe.read()
    assert os.waitpid(child, 0)[1] == 0, "The forked process failed."
    return json.loads(answer)


def interrupted(member):
    """Return the processor time from Ctrl-C to its effect on a long run, and the results of the next run."""
    times = 1 if member.budget == np.inf else 10
    member.sample(times * member.large, MANY_GROUPS)  # made before the clock starts
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    due = time.process_time() + PATIENCE
    try:
        signal.setitimer(signal.ITIMER_PROF, PATIENCE)
        while time.process_time() < due + 10:
            member.heavy(times)
    except KeyboardInterrupt:
        pass
    return time.process_time() - due, bits(member.run(*member.sample()))


def main():
    for name in DEPENDENCIES:
        import_module(name)
    warnings.simplefilter("ignore", ConvergenceWarning)
    sys.addaudithook(refuse_writes)
    report = {"settings before": global_settings()}
    from tests.contract.members import MEMBERS  # and with them, julei

    report["with no writable folder"] = run_all(MEMBERS)
    report["settings after"] = global_settings()
    report["after fork"] = in_a_fork(lambda: run_all(MEMBERS))
    report["interrupted"] = {str(member): interrupted(member) for member in MEMBERS}
    print(json.dumps(report))
