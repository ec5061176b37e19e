"""The rule sheets, and users' own templates."""
