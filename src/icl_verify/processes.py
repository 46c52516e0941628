"""What every worker process of ours does first."""

import os
import signal
import threading
import time


def follow(parent: int) -> None:
    """Leaves Ctrl-C and stdout to the parent, and ends with it even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
