"""What the PL/Python functions in `db/` call. A function's body there is an import and a call."""
