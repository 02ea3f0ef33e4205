"""The site: `sphinx-build -W -c docs . build/site`, from the root of a clone.

The root is the source folder, so that links among the README, the manual and the notebooks are the
same on the site as on a git host.
"""

import importlib.metadata

project = "wvjax"
release = importlib.metadata.version("wvjax")
html_title = f"wvjax {release}"

extensions = ["myst_nb", "sphinx_external_toc"]
include_patterns = ["README.md", "docs/*.md", "notebooks/*.ipynb"]
external_toc_path = "docs/contents.yml"

myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 3
# The notebooks are committed with their outputs.
nb_execution_mode = "off"

html_theme = "sphinx_book_theme"
html_show_copyright = False
html_theme_options = {"footer_content_items": [], "use_download_button": False}
