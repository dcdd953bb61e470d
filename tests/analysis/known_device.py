"""An nbdkit plugin: a device that serves 8 requests at once, each in 50 ms times what its schedule says."""

import threading
import time

import nbdkit

API_VERSION = 2
PLACES, SERVICE_S = 8, 0.05
places = threading.Semaphore(PLACES)
settings = {}


def config(key, value):
    settings[key] = value


def thread_model():
    return nbdkit.THREAD_MODEL_PARALLEL


def open(readonly):
    return {}


def get_size(handle):
    return 2**34


def serve(handle):
    """`schedule` is a Python expression of t, the seconds since the first I/O, that gives a factor; None stalls."""
    with places:
        began = handle.setdefault("began", time.monotonic())
        while (factor := eval(settings.get("schedule", "1"), {"t": time.monotonic() - began})) is None:
            time.sleep(0.01)
        time.sleep(SERVICE_S * factor)


def pread(handle, buffer, offset, flags):
    serve(handle)


def pwrite(handle, buffer, offset, flags):
    serve(handle)
