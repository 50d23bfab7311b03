"""The live page. Every number on it comes from the public API."""
