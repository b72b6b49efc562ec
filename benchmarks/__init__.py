"""Import speed and memory, as multiples of a bare bulk load. docs/performance.md has the figures."""
