"""The processes of a worker, which receive tasks through a pipe and write run files.

Built-in pairs run one after another in the worker itself. For user code there are three levels:
the worker imports the plugins, a child of it builds one problem, and each run is a child of that.
The levels share the pipe, and only the deepest one reads from it.
"""

import contextlib
import os
import pickle
import signal
import sys
import tempfile
from collections.abc import Callable
from multiprocessing.connection import Connection

from vacuabench.core.budget import Status
from vacuabench.jit.kernel import enable_bounds_checks
from vacuabench.registry.plugin_files import share_imports
from vacuabench.runner import preloading, process_tree
from vacuabench.runner.heartbeat import Heartbeat
from vacuabench.runner.reporter import Reporter
from vacuabench.runner.session import Session, describe_failure
from vacuabench.runner.task import Reply, Request, UnfinishedRun
from vacuabench.storage.run_file import write_run
from vacuabench.utils.errors import InputError, format_error
from vacuabench.utils.streams import ignore_closed_pipes


def serve_tasks(pipe_descriptor: int, heartbeat_descriptor: int) -> None:
    """Execute the requests that arrive through a pipe, until it is closed."""
    for descriptor in (pipe_descriptor, heartbeat_descriptor):
        os.set_inheritable(descriptor, False)
    ignore_closed_pipes()
    sys.stdout = sys.stderr  # which is flushed after each line, so that a kill loses no output
    # The processes that a searcher forks get the default action.
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    worker = _Worker(Connection(pipe_descriptor), Heartbeat.map_file(heartbeat_descriptor))
    with share_imports(), contextlib.suppress(EOFError, ConnectionError):
        worker.serve_plugins()


class _Worker:
    def __init__(self, pipe: Connection, heartbeat: Heartbeat) -> None:
        self._pipe = pipe
        self._heartbeat = heartbeat
        self._handle_sigterm()

    def serve_plugins(self) -> None:
        """Serve requests that are all for built-in pairs, or all for one pair of classes."""
        is_preloaded = False
        while True:
            request: Request = self._pipe.recv()
            if not request.task.needs_own_process:
                self._pipe.send(self._execute(request))
                continue
            if not is_preloaded:
                with contextlib.suppress(Exception, SystemExit):  # the run will report the error
                    request.task.extend_search_path()
                    preloading.preload_plugin(request.task.problem)
                    preloading.preload_plugin(request.task.searcher)
                is_preloaded = True
            if not preloading.is_fork_safe():
                self._execute_as_last_run(request)
            elif exit_code := self._call_in_child(self._serve_problem, request):
                process_tree.exit_like_child(exit_code)

    def _serve_problem(self, request: Request | None) -> None:
        """Serve requests for one problem, until the supervisor sends None."""
        assert request is not None
        process_tree.adopt_orphans()
        with contextlib.suppress(Exception, SystemExit):  # the run will report the error
            preloading.preload_problem(request.task.unpack())
        if not preloading.is_fork_safe():
            self._execute_as_last_run(request)
            return
        while request is not None:
            self._pipe.send(self._execute_in_child(request))
            request = self._pipe.recv()

    def _execute_in_child(self, request: Request) -> Reply:
        # A file, since a long traceback would fill a pipe that is read only after the exit.
        with tempfile.TemporaryFile(buffering=0) as reply_file:
            exit_code = self._call_in_child(
                lambda _: pickle.dump(self._execute(request), reply_file), request
            )
            process_tree.kill_own_children()
            if exit_code == 0 and reply_file.tell():
                reply_file.seek(0)
                return pickle.load(reply_file)
        return Reply(UnfinishedRun.from_exit_code(exit_code, self._heartbeat))

    def _execute_as_last_run(self, request: Request) -> None:
        self._pipe.send(self._execute(request)._replace(is_worker_reusable=False))

    def _call_in_child(self, function: Callable[[Request], object], request: Request) -> int:
        def run_child() -> None:
            self._handle_sigterm()
            function(request)

        return process_tree.wait_for_exit_code(process_tree.fork_and_call(run_child))

    def _handle_sigterm(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: setattr(self._heartbeat, "should_stop", True))

    def _execute(self, request: Request) -> Reply:
        task, run_path = request
        self._heartbeat.process_id = os.getpid()
        reporter = Reporter(run_path, self._heartbeat)
        try:
            with enable_bounds_checks(task.check_bounds):
                session = Session(
                    task.unpack(),
                    run_path=run_path,
                    observer=reporter,
                    campaign_started=task.campaign_started,
                    idle_timeout=task.idle_timeout,
                )
                result = session.search()
        except (Exception, SystemExit) as error:
            return Reply(
                UnfinishedRun(Status.FAILED, format_error(error), **describe_failure(error))
            )
        try:
            write_run(result.record, result.contents, run_path)
        except InputError as error:
            return Reply(write_error=str(error))
        reporter.checkpoint_path.unlink(missing_ok=True)
        return Reply()
