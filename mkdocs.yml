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
  - results.md
  - Playing: [playing.md, models.md, games.md, opponents.md, matches.md]
  - Learning: [learning.md, methods.md, grounded.md]
  - Measuring: [evaluation.md, experiments.md, tables.md, tournaments.md, exploitability.md, forecasts.md, report.md]
  - Your own: [own-parts.md, custom-games.md]
  - Reference: [options.md, api.md, api-reference.md, agent-pro-api.md, formats.md, speed.md, architecture.md]
