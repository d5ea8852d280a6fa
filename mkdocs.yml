site_name: trivium
theme: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            inherited_members: true
            filters: ["!^_"]
            heading_level: 2
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - Guides: [perceptron.md, neighbors.md, kdtree.md, naive-bayes.md, tables.md, command-line.md, large-files.md, dask.md]
  - Showing the work:
      - steps.md
      - tutorials/perceptron.md
      - tutorials/descent.md
      - tutorials/knn.md
      - tutorials/kdtree.md
      - tutorials/bayes.md
  - Reference: [api.md, differences.md, limits.md, model-format.md, benchmarks.md, exactness.md, code-map.md]
