# `make docs` builds this. It first links the repository's folders into docs_dir.
site_name: mexitrain
docs_dir: build/manual
site_dir: build/site

exclude_docs: |
  __pycache__/
  runs/
  *.safetensors
  /mexitrain_agents/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the default fonts come from another host
  features: [content.code.copy, navigation.sections, navigation.footer, search.highlight, toc.follow]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: teal }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., build/manual]  # the second has agents/ under its installed name
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
            show_labels: false
            show_attribute_values: false
            show_symbol_type_heading: true
            separate_signature: true
            show_signature_annotations: true
            signature_crossrefs: true
            merge_init_into_class: true
            inherited_members: true
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options: { returns_multiple_items: false, returns_named_value: false }

nav:
  - Home: README.md
  - Begin:
      - docs/installing.md
      - docs/rules.md
      - docs/playing.md
  - Import the environment:
      - docs/environments.md
      - docs/observations.md
      - docs/trainers.md
  - Train an agent:
      - docs/training.md
      - docs/baselines.md
      - docs/torch.md
      - checkpoints/README.md
  - Benchmark a bot:
      - docs/agents.md
      - docs/bots.md
      - docs/benchmarking.md
      - docs/tournaments.md
  - Put an opponent in your game:
      - Exporting: docs/exporting.md
      - The JavaScript module: agents/web/js/README.md
      - docs/positions.md
  - Look something up:
      - docs/api.md
      - docs/formats.md
      - docs/speed.md
      - CHANGELOG.md
  - Change the code:
      - docs/architecture.md
      - docs/contributing.md
