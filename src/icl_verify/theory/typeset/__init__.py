"""From a Statement to text and LaTeX."""
