"""A worker: it takes one job after another from the connection that is its standard input."""

import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from fusion.stages.job import attempt

if __name__ == "__main__":
    # Each means that the run is over.
    with Connection(sys.stdin.fileno()) as run, suppress(EOFError, ConnectionError, KeyboardInterrupt):
        while True:
            run.send(attempt(*run.recv()))
