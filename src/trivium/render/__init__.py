"""Records as text, Markdown, LaTeX, figures and pages."""
