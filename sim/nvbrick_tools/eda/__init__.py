"""Finding, caching and running simulators."""
