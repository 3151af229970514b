"""From a LaTeX or Markdown file to the syntax of its equations. Nothing here knows a model."""
