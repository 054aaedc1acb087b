"""A program that stands between a job's output and its agent.

If the agent dies, it goes on reading. A broken pipe would cut the job off at its next print, halfway
through whatever it was doing.
"""

import os

if __name__ == "__main__":
    try:
        while data := os.read(0, 65536):
            while data:
                data = data[os.write(1, data) :]
    except OSError:
        while os.read(0, 65536):
            pass
