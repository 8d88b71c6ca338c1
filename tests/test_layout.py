import inspect

import grimp
import networkx
import pytest

import vacuabench as vb


def test_no_modules_form_an_import_cycle():
    graph = grimp.build_graph("vacuabench", "vacuabench_plugins", cache_dir=None)
    imports = networkx.DiGraph(
        (importer, imported)
        for importer in graph.modules
        for imported in graph.find_modules_directly_imported_by(importer)
    )
    components = networkx.strongly_connected_components(imports)
    assert [component for component in components if len(component) > 1] == []


@pytest.mark.parametrize("name", ["metropolis", "tempering"])
def test_help_shows_the_parameters(name):
    searcher = type(vb.searcher(name))
    assert all(key in inspect.getdoc(searcher) for key in searcher.parameters())
