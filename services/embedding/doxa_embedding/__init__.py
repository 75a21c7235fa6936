"""The embedding service: vectors and nearest words."""
