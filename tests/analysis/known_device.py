"""An nbdkit plugin: a device that serves `places` requests at once, each in `service` seconds times its `schedule`."""

import functools
import glob
import threading
import time

import nbdkit

API_VERSION = 2
settings = {"places": "8", "service": "0.05", "schedule": "1", "size": str(2**34), "trim": "0"}
device = {"written": 0}


def config(key, value):
    settings[key] = value


def config_complete():
    device["places"] = threading.Semaphore(int(settings["places"]))
    device["schedule"] = compile(settings["schedule"], "schedule", "eval")


def thread_model():
    return nbdkit.THREAD_MODEL_PARALLEL


def open(readonly):
    return {"count": functools.cache(lambda pattern: len(glob.glob(pattern)))}


def get_size(handle):
    return int(settings["size"])


def can_trim(handle):
    return settings["trim"] == "1"


def factor(handle, offset):
    """`schedule` is a Python expression; None stalls.

    It may use t, the seconds since the connection's first I/O; written, the bytes since the last trim; offset;
    and count(pattern), the number of files that matched when the connection first asked.
    """
    began = handle.setdefault("began", time.monotonic())
    names = {"t": time.monotonic() - began, "written": device["written"], "offset": offset}
    return eval(device["schedule"], names | handle)


def serve(handle, offset):
    with device["places"]:
        while (slowness := factor(handle, offset)) is None:
            time.sleep(0.01)
        time.sleep(float(settings["service"]) * slowness)


def pread(handle, buffer, offset, flags):
    serve(handle, offset)


def pwrite(handle, buffer, offset, flags):
    serve(handle, offset)
    device["written"] += len(buffer)


def trim(handle, count, offset, flags):
    device["written"] = 0


def flush(handle, flags):
    pass
