"""The one place that knows the quirks of the stack: ops, checkpoints, precision and layout."""
