"""The numbers behind each figure, which `plots` draws. Read `paper_figures` first."""
