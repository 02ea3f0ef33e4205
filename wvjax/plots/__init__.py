"""Drawing, with a module for each subject. Nothing here computes a result. Read `paper` first."""
