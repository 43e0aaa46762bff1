site_name: agentpro
site_dir: build/site
use_directory_urls: false # So that the site opens from a folder, with no server.
strict: true
theme:
  name: readthedocs
  highlightjs: false # It would be fetched from another site.
markdown_extensions:
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: { show_root_heading: true, show_source: false, separate_signature: true, members_order: source }
hooks:
  - docs/references.py
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - tutorial.md
  - agent-env.md
  - How to: [playing.md, learning.md, models.md, games.md, experiments.md, own-parts.md, custom-games.md]
  - Methods and results: [results.md, methods.md, evaluation.md, benchmarks.md]
  - Reference: [options.md, api-reference.md, results-reference.md, formats.md, agent-pro-api.md, architecture.md]
