"""The project's own benches. `pair` and `forgery` run on two links, and `partner` on one."""
