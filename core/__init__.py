"""Settings, errors, spans and times."""
