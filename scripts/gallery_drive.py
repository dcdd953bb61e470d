"""An nbdkit plugin: a drive with a set number of channels, uneven service times, and a write cache that runs out."""

import random
import threading
import time

import nbdkit

API_VERSION = 2
settings = {"channels": 8, "service_ms": 1, "slow_share": 0.003, "mb_per_s": 40, "cache_mb": 1e9}
state = {"written": 0}


def config(key, value):
    settings[key] = float(value)


def config_complete():
    state["channels"] = threading.Semaphore(int(settings["channels"]))


def thread_model():
    return nbdkit.THREAD_MODEL_PARALLEL


def open(readonly):
    return {}


def get_size(handle):
    return 2**36


def serve(size, factor):
    seconds = settings["service_ms"] / 1e3 + size / settings["mb_per_s"] / 1e6
    with state["channels"]:
        time.sleep(
            seconds * factor * random.lognormvariate(0, 0.2) * (8 if random.random() < settings["slow_share"] else 1)
        )


def pread(handle, buffer, offset, flags):
    serve(len(buffer), 1)


def pwrite(handle, buffer, offset, flags):
    state["written"] += len(buffer)
    is_full = state["written"] > settings["cache_mb"] * 1e6
    serve(len(buffer), 3.5 if is_full else 1.2)
