"""The searcher `program`, which runs an executable file."""

import os
import shlex
import shutil
from pathlib import Path

from vacuabench.core.parameters import parameter
from vacuabench.core.problem import Problem
from vacuabench.engine.searcher import Searcher
from vacuabench.utils.errors import InputError
lazy from vacuabench.adapters.programs.server import serve_program
lazy from vacuabench.engine.run import Run


class Program(Searcher):
    """A program in any language that exchanges lines of text with the harness."""

    results_version = 1
    _is_user_code = True
    _keys_in_name = ("file",)
    preload = ("vacuabench.adapters.programs.server",)

    file: Path = parameter(help="the executable or script; its stem names the searcher")
    interpreter: str = parameter("", "the words of the command before the file")
    args: str = parameter("", "the words after the file; it takes the rest of the spec")

    def check(self) -> None:
        self.derive(name=self.file.stem)
        self._split_words("interpreter")
        self._split_words("args")

    def check_problem(self, problem: Problem) -> None:
        if not self.file.is_file():
            raise InputError(f"program: file={self.file} is not a file.")
        if interpreter := self._split_words("interpreter"):
            if shutil.which(interpreter[0]) is None:
                raise InputError(
                    f"program: interpreter={interpreter[0]} is not an executable file or a command."
                )
        elif not os.access(self.file, os.X_OK):
            raise InputError(
                f"program: file={self.file} is not executable. Run `chmod +x` on it, or give "
                "interpreter=."
            )

    def search(self, run: Run) -> None:
        command = [
            *self._split_words("interpreter"),
            str(self.file.absolute()),
            *self._split_words("args"),
        ]
        serve_program(run, command)

    def _split_words(self, key: str) -> list[str]:
        try:
            return shlex.split(self.settings[key])
        except ValueError as error:
            raise InputError(
                f"program: {key}={self.settings[key]} is not valid: {error}."
            ) from None
