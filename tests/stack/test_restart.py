import contextlib
import socket
import threading

import psutil

from tests.running import Stack, free_port, until


def test_a_killed_stack_takes_every_process_with_it_and_starts_again_at_once(tmp_path):
    stack = Stack(tmp_path, "--inner-port", str(free_port()), workers=0)
    with stack:
        # Stopped, the gateway's processes cannot notice by themselves that their parent is gone.
        for process in stack.part("gateway")[1:]:
            process.suspend()
        processes = stack.processes()
        stack.process.kill()
    until(lambda: not any(map(is_alive, processes)), seconds=5)
    # As if a process were slow to die, its port is free only after the next start has begun.
    holder = until(lambda: listener(stack.port))
    (tmp_path / "secret").unlink()

    def release():
        until((tmp_path / "secret").exists)
        threading.Timer(0.3, holder.close).start()

    threading.Thread(target=release).start()
    with stack:
        assert stack.request("GET", "/v1/jobs").status == 200


def listener(port):
    with contextlib.suppress(OSError):
        return socket.create_server(("127.0.0.1", port))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
