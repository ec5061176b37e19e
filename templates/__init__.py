"""The Jinja templates: layout only. The backends and renderers supply all names and wording."""
