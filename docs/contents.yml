# The order of the site's pages.
root: README
subtrees:
  - caption: Start
    entries:
      - file: docs/tasks
      - file: docs/findings
      - file: docs/notebooks
        entries:
          - glob: notebooks/*
      - file: docs/glossary
  - caption: Check and prove
    entries:
      - file: docs/claims
      - file: docs/certificates
      - file: docs/proofs
      - file: docs/gap-theorem
      - file: docs/operations
  - caption: Compute
    entries:
      - file: docs/errors
      - file: docs/estimated
      - file: docs/bayes-error
      - file: docs/sweeps
      - file: docs/search
  - caption: Real votes
    entries:
      - file: docs/assess
      - file: docs/pac-bayes
  - caption: Look up
    entries:
      - file: docs/reference
      - file: docs/statements
      - file: docs/formats
      - file: docs/limits
      - file: docs/performance
      - file: docs/devices
      - file: docs/architecture
