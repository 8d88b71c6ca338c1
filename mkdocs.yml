site_name: vacuabench
docs_dir: docs
use_directory_urls: false
nav:
  - tutorial.md
  - Writing plugins: [writing-a-searcher.md, programs.md, learned-samplers.md, environments.md, writing-a-problem.md, writing-a-measure.md]
  - Built in: [adk.md, monad.md, lines.md, flux.md, polytopes.md, cicys.md, searchers.md, measures.md]
  - Using it: [campaigns.md, clusters.md, notebooks-and-papers.md, ci-tracking.md, file-formats.md]
  - Results: [reproduction.md, speed.md]
  - architecture.md
  - reference.md
validation:
  links:
    # Pages link to examples outside docs/. tests/test_docs.py checks every link.
    not_found: info
