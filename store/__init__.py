"""The catalog, feature files and indexes."""
