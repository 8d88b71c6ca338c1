"""Simulated annealing with restarts, as a program that needs only Python's standard library.

    vacuabench run -p monad -s program:file=anneal.py,interpreter=python3 --evals 1e5

anneal.c uses the same random numbers, and gives the same run.
"""

import math
import sys

STEPS_PER_RESTART = 5000
INITIAL_TEMPERATURE = 0.5
COOLING_FACTOR = 0.9997


def generate_uniforms(state):
    """Yield numbers in [0, 1) from Knuth's linear congruential generator."""
    while True:
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        yield (state >> 11) * 2.0**-53


def read_line():
    """Flush the requests, and return the next line. The end of the input is the end of the run."""
    sys.stdout.flush()
    line = sys.stdin.readline()
    if not line:
        sys.exit(0)
    return line.strip()


def main():
    header = dict(line.split(" ", 1) for line in iter(read_line, "start"))
    uniforms = generate_uniforms(int(header["seed"]))
    move_count = int(header["moves"])
    while True:
        print("draw")
        state = read_line()
        print("jump", state)
        print("evaluate", state)
        value = float(read_line().split()[0])
        temperature = INITIAL_TEMPERATURE
        step = 0
        while step < STEPS_PER_RESTART:
            move = int(next(uniforms) * move_count)
            print("peek", move)
            answer = read_line()
            if answer == "none":
                continue
            proposed_value = float(answer.split()[0])
            if proposed_value - value >= temperature * math.log(1 - next(uniforms)):
                print("commit", move)
                value = proposed_value
            temperature *= COOLING_FACTOR
            step += 1
        print("log final_value", value)


if __name__ == "__main__":
    main()
