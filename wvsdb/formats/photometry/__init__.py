"""From a table of measurements to light curves: `layout`, then `rows`, `batching` and `stars`."""
