"""Training and measuring rerankers: on an archive, or on a public set's features."""
