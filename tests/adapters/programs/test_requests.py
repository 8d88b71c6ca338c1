"""Fuzz tests of the request parser, against a reference that handles one line at a time."""

import itertools
import re
from decimal import Decimal
from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import vacuabench as vb
from support import search_with
from vacuabench.adapters.programs import server

MOVE_COUNT = 6
MAX_EVALUATIONS = 12


class EvenEntries(vb.Problem):
    space = vb.Space(3, -4, 4, step=2)

    def value(self, states):
        return -np.abs(states.sum(axis=1)) / 3

    def canonical(self, states):
        return np.sort(states, axis=1)


class ScriptedProcess:
    """Replaces `ChildProcess`: it outputs fixed chunks, and then exits with code 0."""

    def __init__(self, chunks):
        self.chunks = [chunk for chunk in chunks if chunk]
        self.received = bytearray()

    def send(self, data):
        self.received += data
        return 0

    def receive_into(self, buffer, timeout_seconds):
        chunk = self.chunks.pop(0) if self.chunks else b""
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def get_exit_code(self):
        return None if self.chunks else 0

    def terminate(self, timeout_seconds, on_poll):
        pass


def run_server(chunks):
    """Return the answers as lists of words, and the number of the rejected line or None."""
    process = ScriptedProcess(chunks)
    rejected_line = None
    with mock.patch.object(server, "ChildProcess", return_value=process):
        try:
            search_with(
                lambda run: server.serve_program(run, ["unused"]),
                EvenEntries,
                evals=MAX_EVALUATIONS,
            )
        except vb.ContractError as error:
            rejected_line = int(re.search(r"line (\d+) of", str(error))[1])
    lines = process.received.decode().partition("start\n")[2].splitlines()
    answers = [line if line == "none" else [*map(float, line.split())] for line in lines]
    return answers, rejected_line


def run_reference(text):
    """Compute the expected result of `run_server` through the Python interface."""
    answers = []
    rejected_lines = []

    def search(run):
        walkers = run.walkers()
        has_walker = False
        for line_number, line in enumerate(text.split(b"\n"), 1):
            request, *words = re.findall(rb"[^ \t]+", line.removesuffix(b"\r")) or [b""]
            is_numeric = all(re.fullmatch(rb"[+-]?[0-9]+", word) for word in words)
            numbers = [int(Decimal(word.decode())) for word in words] if is_numeric else None
            is_state = numbers and len(numbers) == 3 and set(numbers) <= {-4, -2, 0, 2, 4}
            is_move = has_walker and numbers and len(numbers) == 1 and 0 <= numbers[0] < MOVE_COUNT
            if request == b"evaluate" and is_state:
                value = run.evaluate(numbers)
                answers.append([value, run.last_class() if value == 0 else -1])
            elif request == b"jump" and is_state:
                walkers.jump(0, numbers)
                has_walker = True
            elif request == b"peek" and is_move and not walkers.allowed(0, numbers[0]):
                answers.append("none")
            elif request == b"peek" and is_move:
                value = walkers.peek(0, numbers[0])
                answers.append([value, run.last_class() if value == 0 else -1])
            elif request == b"commit" and is_move and walkers.allowed(0, numbers[0]):
                walkers.commit(0, numbers[0])
            elif request == b"draw" and not words:
                answers.append(run.random_states(1)[0].tolist())
            elif request == b"read" and not words and has_walker:
                answers.append(walkers.states[0].tolist())
            elif request == b"log" and words == [b"loss", b"1.5"]:
                run.log("loss", 1.5)
            elif request:
                rejected_lines.append(line_number)
                return
            run.check_limits()

    search_with(search, EvenEntries, evals=MAX_EVALUATIONS)
    return answers, rejected_lines[0] if rejected_lines else None


def join_words(words):
    separators = st.sampled_from([b" ", b"\t", b"  \t"])
    endings = st.sampled_from([b"", b" ", b"\r", b"\t\r"])
    return st.builds(lambda words, gap, end: gap.join(words) + end, words, separators, endings)


entries = st.sampled_from([b"-4", b"-2", b"0", b"2", b"4", b"+2", b"-0", b"004"])
moves = st.integers(0, MOVE_COUNT - 1).map(lambda move: b"%d" % move)
valid_lines = join_words(
    st.tuples(st.sampled_from([b"evaluate", b" evaluate", b"jump"]), entries, entries, entries)
    | st.tuples(st.sampled_from([b"peek", b"peek", b"commit"]), moves)
    | st.sampled_from([(b"draw",), (b"read",), (), (b"log", b"loss", b"1.5")])
)
keywords = st.sampled_from([b"evaluate", b"jump", b"peek", b"commit", b"draw", b"read", b"eval"])
malformed_words = st.sampled_from(
    [b"1", b"6", b"-1", b"258", b"-", b"2.0", b"2-2", b"9" * 5000, b"2\r2", b"\xff", b"\0", b"\x0c"]
)
arbitrary_lines = st.binary(max_size=12) | join_words(
    st.builds(
        lambda keyword, words: [keyword, *words],
        keywords,
        st.lists(entries | malformed_words, max_size=4),
    )
)


@settings(max_examples=150)
@given(
    st.lists(valid_lines, max_size=30),
    st.lists(arbitrary_lines, max_size=2),
    st.lists(st.integers(0, 400), max_size=6),
)
def test_any_chunking_of_any_input_matches_the_reference(lines, last_lines, split_offsets):
    text = b"\n".join([b"jump 0 2 4", *lines, *last_lines])
    offsets = [0, *sorted(split_offsets), None]
    chunks = [text[start:end] for start, end in itertools.pairwise(offsets)]
    assert run_server(chunks) == run_reference(text)
