"""The writer of the leaderboards' score files, pages and figures, for `leaderboard --update`."""

import re
from collections.abc import Iterable, Sequence

from vacuabench.engine.searcher import Searcher
from vacuabench.leaderboard.definition import Leaderboard
from vacuabench.leaderboard.entries import create_searcher, get_entries_directory
from vacuabench.leaderboard.overview import build_overview_section
from vacuabench.leaderboard.results import LeaderboardResults
from vacuabench.leaderboard.sections import build_leaderboard_sections
from vacuabench.registry import standard
from vacuabench.registry.versions import ComponentVersion
from vacuabench.storage.score_files import write_scores
from vacuabench.utils.errors import InputError
from vacuabench.utils.files import read_text, require_writable, write_text
lazy from vacuabench.rendering.markdown import render_markdown
lazy from vacuabench.rendering.matplotlib_figures import save_figures

_OVERVIEW = re.compile(r"(<!-- The overview is written .*?-->).*?(<!-- The overview ends)", re.S)


def check_publishable(leaderboards: Iterable[Leaderboard], searchers: Iterable[Searcher]) -> None:
    """Check, before hours of runs, that their results can be written and replayed.

    Raises:
        InputError: If a directory is read-only, or a searcher cannot be loaded from its spec.
    """
    for leaderboard in leaderboards:
        require_writable(leaderboard.directory)
    for searcher in searchers:
        if not _is_loadable_by_spec(searcher):
            entry_file = get_entries_directory() / f"{searcher.name}.py"
            raise InputError(
                "An entry must be loadable by its name, so that it can be replayed. Install "
                f"{searcher.name} as a package, or save it as {entry_file}, with a unique name."
            )


def publish_results(all_results: Sequence[LeaderboardResults]) -> None:
    """Write the scores, the page and the figures of some leaderboards, and the overview of all."""
    for results in all_results:
        leaderboard = results.leaderboard
        write_scores(results.runs, leaderboard.scores_file)
        sections = build_leaderboard_sections(results)
        figure_paths = save_figures(sections, leaderboard.directory, "svg")
        page = render_markdown(sections, {key: path.name for key, path in figure_paths.items()})
        notice = f"<!-- Written by `vacuabench leaderboard {leaderboard.name} --update`. -->"
        write_text(leaderboard.directory / "README.md", f"{notice}\n\n{page}")
    _write_overview()


def _write_overview() -> None:
    all_results = [
        LeaderboardResults(board, board.recorded_runs) for board in Leaderboard.load_all()
    ]
    overview = render_markdown([build_overview_section(all_results)])
    readme_path = standard.get_leaderboards_directory() / "README.md"
    text = _OVERVIEW.sub(
        lambda match: f"{match[1]}\n\n{overview}\n{match[2]}", read_text(readme_path)
    )
    write_text(readme_path, text)


def _is_loadable_by_spec(searcher: Searcher) -> bool:
    try:
        loaded_searcher = create_searcher(searcher.spec)
    except InputError:
        return False
    return ComponentVersion(loaded_searcher).version == ComponentVersion(searcher).version
