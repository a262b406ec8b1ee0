"""Stands in for the interpreter of a local task: it has `local_server` fork the task, and exits as the task does.

    python -IS local_python.py SOCKET -m MODULE ARGUMENTS...

It is run as a script, and imports as little as it can.
"""

import marshal
import os
import socket
import sys


def main() -> None:
    address, _, *command = sys.argv[1:]
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"\0"], [0, 1, 2])
        server.sendall(marshal.dumps((command, dict(os.environ))))
        server.shutdown(socket.SHUT_WR)
        # A task that is killed says nothing.
        sys.exit((server.recv(1) or b"\1")[0])


if __name__ == "__main__":
    main()
